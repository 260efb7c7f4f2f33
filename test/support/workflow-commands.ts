export interface WorkflowCommand {
  name: string
  properties: Record<string, string>
  message: string
}

// A runner takes the first form after leading spaces, and the older second form anywhere in a line.
const COMMAND = /^\s*::([\w-]+)(?: (.*?))?::(.*)$/
const OLDER_COMMAND = /##\[([\w-]+)(?: (.*?))?\](.*)$/
const ANNOTATION_LEVELS = ['error', 'warning', 'notice']

/**
 * Reads a step's output as a runner does. `log` lacks only the add-mask lines, and is left unmasked, so that a test
 * for a leaked key is not passed by the runner's masking alone.
 */
export function readLog(output: string) {
  const lines = output.split(/\r\n|\r|\n/).map((text) => ({ text, command: parseCommand(text) }))
  const commands = lines.flatMap(({ command }) => command ?? [])
  return {
    log: lines.flatMap(({ text, command }) => (command?.name === 'add-mask' ? [] : text)).join('\n'),
    commands,
    masks: commands.filter(({ name }) => name === 'add-mask').map(({ message }) => message),
    annotations: commands
      .filter(({ name }) => ANNOTATION_LEVELS.includes(name))
      .map(({ name, properties, message }): Record<string, string> => ({ ...properties, level: name, message })),
  }
}

function parseCommand(line: string): WorkflowCommand | undefined {
  const current = COMMAND.exec(line)
  const [, name, list = '', message = ''] = current ?? OLDER_COMMAND.exec(line) ?? []
  if (!name) return undefined
  const pairs = list.split(current ? ',' : ';').flatMap((pair) => {
    const [, key, value = ''] = /^\s*([^=]+)=(.*)$/.exec(pair) ?? []
    return key ? [[key, value.replace(/%(0D|0A|3A|2C|25)/g, decodeURIComponent)]] : []
  })
  return { name, properties: Object.fromEntries(pairs), message: message.replace(/%(0D|0A|25)/g, decodeURIComponent) }
}

/** Reads the `name=value` and `name<<DELIMITER` entries of GITHUB_OUTPUT, GITHUB_STATE or GITHUB_ENV. */
export function parseCommandFile(text: string) {
  const values: Record<string, string> = {}
  const lines = text.split('\n')
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    if (line === '') continue
    const [, name, operator, rest = ''] = /^(.+?)(=|<<)(.*)$/.exec(line) ?? []
    const end = operator === '<<' ? lines.indexOf(rest) : 0
    if (!name || end < 0) throw new Error(`A runner would reject this entry of a command file: ${line}`)
    values[name] =
      operator === '='
        ? rest
        : lines
            .splice(0, end + 1)
            .slice(0, end)
            .join('\n')
  }
  return values
}
