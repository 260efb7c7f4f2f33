import { worker } from './host/index.js'

await worker(import.meta.url)
