/** Whether a name fits a pattern whose only wildcard is `*`, as in a grant. The time is linear in the name for each star. */
export function fitsPattern(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*')
  const last = rest.pop()
  if (last === undefined) return name === first
  if (!name.startsWith(first)) return false
  let at = first.length
  for (const part of rest) {
    at = name.indexOf(part, at)
    if (at < 0) return false
    at += part.length
  }
  return name.length - last.length >= at && name.endsWith(last)
}

/** The entries of a map whose keys fit any of these names: an exact key first, then the patterns that spell out the most. */
export function entriesFitting<T>(map: Record<string, T> | undefined, ...names: string[]): T[] {
  if (!map) return []
  const weight = (key: string): number => (key.includes('*') ? key.replaceAll('*', '').length : 1e6 + key.length)
  return Object.entries(map)
    .filter(([key]) => names.some((name) => key === name || (key.includes('*') && fitsPattern(key, name))))
    .sort(([a], [b]) => weight(b) - weight(a))
    .map(([, entry]) => entry)
}

/** Those entries as one, in which each field comes from the closest entry that states it. */
export function statedOf<T extends object>(map: Record<string, T> | undefined, ...names: string[]): T | undefined {
  const entries = entriesFitting(map, ...names)
  return entries.length > 0 ? Object.assign({}, ...entries.reverse()) : undefined
}
