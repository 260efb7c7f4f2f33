import { openSession, type Session } from '../run/session.js'
import type { Step } from './step.js'
import { refusePrivilegedFork } from './trigger.js'

/** The only way in which the Action runs the repository's code. */
export function sessionFor(step: Step): Promise<Session> {
  const { config, profile, filters } = step.inputs
  refusePrivilegedFork(step.trigger)
  return openSession(step, config, { profile, filters, environments: [], harnesses: [], inCi: true })
}
