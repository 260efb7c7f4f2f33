// All of it goes to standard error: standard output belongs to the command that the lab runs.

export function say(message) {
  console.error(`lab: ${message}`)
}

export function shout(lines) {
  const rule = '!'.repeat(100)
  const body = lines.flatMap((line) => line.split('\n')).map((line) => `!! ${line}`)
  console.error(['', rule, ...body, rule, ''].join('\n'))
}

/** Announces a slow step, and then how long it took. */
export async function timed(activity, work) {
  say(`${activity}…`)
  const start = Date.now()
  const result = await work()
  say(`${activity}: done in ${Math.round((Date.now() - start) / 1000)} s`)
  return result
}

/** Runs a script's body, which returns the exit code. A failure is a message, not a stack trace. */
export async function main(body) {
  try {
    process.exitCode = await body()
  } catch (error) {
    say(error.message)
    process.exitCode = 1
  }
}
