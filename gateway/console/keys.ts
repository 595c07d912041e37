const STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  Home: -Infinity,
  End: Infinity,
}

/** Moves through a list with the arrow keys, so that a thousand rows are one stop for Tab. */
export function moveInList(event: KeyboardEvent): void {
  const step = STEPS[event.key]
  if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return
  const rows = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>('[data-row]')]
  const at = rows.findIndex((row) => row.closest('li')?.contains(event.target as Node))
  rows[Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus()
  event.preventDefault()
}

/** The row that Tab reaches: the one last visited if it is still there, or else the first. */
export function tabStop<T>(keys: T[], visited: T | undefined): T | undefined {
  return visited !== undefined && keys.includes(visited) ? visited : keys[0]
}
