#!/usr/bin/env node
import { cli } from './host/index.js'

await cli(import.meta.url)
