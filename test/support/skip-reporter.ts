import type { Reporter, TestModule } from 'vitest/node'

/** Names every test that the lab could not run. A count of skips alone is easily read as a pass. */
export class SkipReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const testsByReason = new Map<string, string[]>()
    for (const module of modules) {
      for (const test of module.children.allTests('skipped')) {
        const reason = test.meta().unmetNeeds?.join(' ')
        if (!reason) continue
        const tests = testsByReason.get(reason) ?? []
        testsByReason.set(reason, [...tests, `${module.relativeModuleId} › ${test.fullName}`])
      }
    }
    for (const [reason, tests] of testsByReason) {
      const lines = [`THESE TESTS DID NOT RUN (${tests.length}). ${reason}`, ...tests.map((test) => `  ${test}`)]
      console.error(`\n${lines.map((line) => `!! ${line}`).join('\n')}\n`)
    }
  }
}
