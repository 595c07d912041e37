import type { JsonOptions } from '../options.ts'
import { inert, oneLine, printError } from '../output.ts'
import { usage } from '../wording.ts'
import { attributor, type LogEvent, readEvent } from './event.ts'
import { type ReadOptions, readLogs } from './files.ts'
import { type FilterOptions, filterOf } from './filter.ts'
import { paint } from './paint.ts'
import { RunTrees } from './tree.ts'

interface ShowOptions extends ReadOptions, FilterOptions, JsonOptions {
  tree?: boolean
}

export async function show(named: string[], options: ShowOptions): Promise<void> {
  const matches = filterOf({ ...options, all: options.all ?? (options.json && !options.tree) }, Date.now())
  const { files, lines, progress } = await readLogs(named, options)
  const trees = options.tree ? new RunTrees() : undefined
  const attribute = attributor()
  const seen = { records: 0, matched: 0, unreadable: 0, firstUnreadable: '' }
  for await (const batch of lines) {
    let output = ''
    for (const { bytes, file, number } of batch) {
      const line = bytes.toString()
      const read = readEvent(line)
      if (read === 'unreadable') {
        if (seen.unreadable++ === 0) seen.firstUnreadable = `${file}:${number}`
        continue
      }
      seen.records++
      const event = read && attribute(read)
      if (!event || !matches(event)) continue
      seen.matched++
      if (trees) trees.add(event)
      else output += `${options.json ? inert(line) : describe(event)}\n`
    }
    if (!output) continue
    if (process.stdout.isTTY) progress.clear()
    if (!(await write(output))) return
  }
  if (seen.records === 0 && seen.unreadable > 0) {
    throw usage(
      `${files.join(', ')} is not a decision log: no line is one of its records. Expected JSON Lines, as the gateway writes them.`,
    )
  }
  for (const text of trees?.render(options.json) ?? []) if (!(await write(`${text}\n`))) return
  if (seen.matched === 0) printError(`Nothing matches, among ${seen.records} records.`)
  if (seen.unreadable > 0) {
    printError(
      `Passed over lines that are torn or not records: ${seen.unreadable}, the first at ${seen.firstUnreadable}.`,
    )
  }
}

function describe({ timestamp, outcome, enforced, run, chain, action, gist, reasons, warnings }: LogEvent): string {
  const who = [run?.name, chain.map(({ agent }) => agent).join(' > ')].filter(Boolean).join('  ') || '-'
  const notes = [
    ...reasons.map(({ rule, message }) => `${rule}${enforced ? '' : ' (not enforced)'}: ${message}`),
    ...warnings.map(({ rule, message }) => `warning ${rule}: ${message}`),
  ]
  const rest = [oneLine(`${who}  ${action}`), paint('quiet', oneLine(gist())), paint(outcome, oneLine(notes.join(' ')))]
  const label = paint(outcome, oneLine(String(outcome).padEnd(5)))
  return [paint('quiet', oneLine(timestamp)), label, ...rest].filter(Boolean).join('  ')
}

/** Waits for a slow reader, so that output never piles up in memory. False once the reader has left. */
function write(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)))
}
