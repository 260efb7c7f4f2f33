import { post } from './host/index.js'

await post(import.meta.url)
