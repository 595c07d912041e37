/** Takes a flag and its values out of a host's arguments. With `many`, it takes values up to the next flag. */
export function takeFlag(args: string[], names: string[], many = false): { values: string[]; rest: string[] } {
  const values: string[] = []
  const rest: string[] = []
  let taking = false
  let first = false
  for (const [i, arg] of args.entries()) {
    if (arg === '--') return { values, rest: [...rest, ...args.slice(i)] }
    const joined = names.map((name) => (name.startsWith('--') ? `${name}=` : name)).find((it) => arg.startsWith(it))
    if (first || (taking && !arg.startsWith('-'))) {
      values.push(arg)
      ;[first, taking] = [false, many]
    } else if (names.includes(arg)) {
      first = true
    } else {
      taking = false
      if (joined) values.push(arg.slice(joined.length).replace(/^=/, ''))
      else rest.push(arg)
    }
  }
  return { values, rest }
}

export function findFlag(args: string[], names: string[]): string | undefined {
  const end = args.includes('--') ? args.indexOf('--') : undefined
  return args.slice(0, end).find((arg) => names.includes(arg.split('=')[0] ?? ''))
}
