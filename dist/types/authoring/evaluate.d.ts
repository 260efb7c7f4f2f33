import type { Options } from './config.js';
import type { Context } from './context.js';
interface Declare<Args extends unknown[]> {
    /** With the options of the levels around it. */
    (name: string, body: (...args: Args) => unknown): void;
    /** Each option replaces that of the levels around it. */
    (name: string, options: Options, body: (...args: Args) => unknown): void;
}
interface Repeatable<Args extends unknown[]> extends Declare<Args> {
    /**
     * Declares one for each row, which the body gets as its last argument. In the name, `%s` is the row (or the next
     * item of an array), `%#` its position from 1, and `$key` one of its fields. Options may be a function of the row.
     */
    each<Row>(rows: readonly Row[]): Declare<[...Args, Row]> & ((name: string, options: (row: Row) => Options, body: (...args: [...Args, Row]) => unknown) => void);
}
export interface Declarer<Args extends unknown[]> extends Repeatable<Args> {
    /** Listed as skipped, and not run. */
    skip: Repeatable<Args>;
    /** Runs this alone. Refused in CI. */
    only: Repeatable<Args>;
}
/** Declares an eval. An attempt passes when its body does not throw and no check that it started fails. */
export declare const evaluate: Declarer<[c: Context]>;
/** Gives the evals inside it a name and options in common. */
export declare const group: Declarer<[]>;
export {};
