import type { Context } from './context.js';
import type { Site } from './description.js';
export type Mode = 'run' | 'skip' | 'only';
/** A group or an eval, as it was written. */
export interface Level {
    readonly name: unknown;
    readonly mode: Mode;
    readonly options: unknown;
    readonly site: Site;
}
export interface Declared {
    /** Its groups from the outside in, then the eval itself. */
    readonly levels: readonly Level[];
    readonly body: (c: Context) => unknown;
    /** The body's text. */
    readonly source: string;
}
interface Registry {
    /** Set only while an eval file loads. */
    evals?: Declared[];
    groups: Level[];
    /** Every host variable that `secret.fromEnv` has named, so that it is masked even when the plan fails. */
    sources: Set<string>;
}
export declare const registry: Registry;
/** The evals that are declared while `load` runs. */
export declare function collect(load: () => Promise<unknown>): Promise<Declared[]>;
export {};
