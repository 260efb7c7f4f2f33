import type { Expect } from './matchers.js';
/** Vitest's matchers, and `toSucceed()`. */
export declare const expect: Expect;
