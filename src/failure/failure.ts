/** A failure that we foresaw. Its message gives the place, the cause and the fix, and is shown without a stack. */
export abstract class Failure extends Error {
  abstract readonly exitCode: 2 | 3
}

/** A mistake in the call or the config. */
export class UsageError extends Failure {
  readonly exitCode = 2
}

/** The engine, an image, a setup step, a provider or the judge failed: never the agent's fault. */
export class InfrastructureError extends Failure {
  readonly exitCode = 3
  /** Set only for a cause that the host saw itself, so that an agent cannot earn a second try. */
  readonly retryable: boolean

  constructor(message: string, { retryable = false }: { retryable?: boolean } = {}) {
    super(message)
    this.retryable = retryable
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown)
}
