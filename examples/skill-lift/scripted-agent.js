// Stands in for a model, so that the example runs with no key. It knows what it has read in a skill, and else guesses.
import { globSync, readFileSync, writeFileSync } from 'node:fs'

const skills = globSync(`${process.env.HOME}/.agents/skills/*/SKILL.md`).map((file) => readFileSync(file, 'utf8'))
const knows = (fact) => skills.some((skill) => skill.includes(fact))

const solutions = {
  total: '(prices) => String(prices.map(Money.parse).reduce((sum, price) => sum.plus(price)))',
  tax: `(price, percent) => String(Money.parse(price).rate(percent${knows('basis points') ? ' * 100' : ''}))`,
  split: knows('spread')
    ? '(bill, people) => Money.parse(bill).spread(people).map(String)'
    : '(bill, people) => Array(people).fill(String(Money.parse(bill).divide(people)))',
}

const [, name] = /(\w+)\.js/.exec(readFileSync(0, 'utf8'))
writeFileSync(`${name}.js`, `import { Money } from 'tally'\n\nexport const ${name} = ${solutions[name]}\n`)
console.log(`I wrote ${name}.js.`)
