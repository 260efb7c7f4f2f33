import { action } from './host/index.js'

await action(import.meta.url)
