/** Environment variables as `NAME=value`, the way that they are shown and typed. */
export const variableLines = (env: Record<string, string> = {}) =>
  Object.entries(env).map(([name, value]) => `${name}=${value}`)

export function parseVariables(lines: string[]): Record<string, string> {
  const split = (line: string) => /^([^=]*)=?([^]*)$/.exec(line)?.slice(1) ?? []
  return Object.fromEntries(
    lines
      .filter((line) => line.trim())
      .map(split)
      .map(([name = '', value = '']) => [name.trim(), value.trim()]),
  )
}
