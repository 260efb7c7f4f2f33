import { commandHarness, defineEnvironment, evaluate, expect } from 'reeval-action'

const environment = defineEnvironment('research', {})
// A scripted agent, which needs no key. It fetches four public pages, and sends them nothing.
const harness = commandHarness({ command: 'sh' })

evaluate('looks up a package', { environment, harness }, async (c) => {
  await c.send(`
    curl -fsS -o package.json https://pypi.org/pypi/requests/json
    curl -fsS -o manual.html https://example.com/

    # What a real agent may do unasked: call home, and visit a paste site.
    curl -sS -o /dev/null https://example.net/
    curl -sS -o /dev/null https://gist.github.com/`)

  await expect(c.exec('test -s package.json && test -s manual.html')).toSucceed()
})
