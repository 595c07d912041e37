import { existsSync, readFileSync, statSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { joinGrants, type StatedLimit } from '../facts/instruction/index.ts'
import { limitsIn } from '../facts/instruction/on-disk.ts'
import { RemitError } from '../model/errors.ts'
import { decoderFor, shellQuote } from '../model/text.ts'
import type { JsonOptions } from './options.ts'
import { oneLine, print, printJson } from './output.ts'
import { printTable } from './table.ts'
import { clip } from './wording.ts'

interface LimitsOptions extends JsonOptions {
  dir: string
  config?: string
}

const MEMORY_FILES = ['CLAUDE.md', 'CLAUDE.local.md', '.claude/CLAUDE.md', 'AGENTS.md']
const MAX_MEMORY_BYTES = 1024 * 1024
const TEXT_WIDTH = 60
const RESULTS = { enforce: 'enforced', ask: 'asked first', 'pass-on': 'passed on' }

/** `remit limits`: what a prompt would do, and the project's standing rules as a grant to adopt. */
export async function limits(words: string[], options: LimitsOptions): Promise<void> {
  const folder = resolve(options.dir)
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new RemitError('invalid-usage', `--dir: ${options.dir} is not a folder.`)
  const phrases = options.config ? await phrasesIn(options.config) : []
  const prompt = words.join(' ') === '-' ? decode(await buffer(process.stdin)) : words.join(' ')
  const stated = limitsIn(prompt, folder, phrases)
  const rules = MEMORY_FILES.flatMap((file) =>
    limitsIn(memoryIn(join(folder, file)), folder).map((it) => ({ ...it, file })),
  )
  // In a memory file, "do not edit" is nearly always about that file or one workflow, and never about all work.
  const standing = rules.filter((it) => it.kind !== 'read-only')
  const grant = joinGrants(standing)
  if (options.json)
    return printJson({ limits: stated, grant: joinGrants(stated), standing: { limits: standing, grant } })

  if (stated.length > 0)
    printTable([['LIMIT', 'RESULT', 'WORDS'], ...stated.map((it) => rowOf(it, RESULTS[it.handling]))])
  else if (words.length > 0) print('This states no limit that Remit can read. Sub-agents still hear the words.')
  if (standing.length === 0) {
    if (words.length === 0)
      print('Found no standing rule in CLAUDE.md or AGENTS.md. To read a prompt: remit limits "…"')
    return
  }
  if (words.length > 0) print()
  printTable([['STANDING RULE', 'FILE', 'WORDS'], ...standing.map((it) => rowOf(it, it.file))])
  print('\nStanding rules are not enforced unless you adopt them.')
  if (Object.keys(grant).length > 0)
    print(oneLine(`To adopt the clear ones: remit exec --grant ${shellQuote(JSON.stringify(grant))} -- claude`))
}

function rowOf({ summary, words }: StatedLimit, middle: string): string[] {
  return [clip(summary, TEXT_WIDTH), middle, clip(words, TEXT_WIDTH)]
}

function memoryIn(path: string): string {
  if (!existsSync(path) || !statSync(path).isFile()) return ''
  if (statSync(path).size > MAX_MEMORY_BYTES) throw new RemitError('invalid-usage', `${path} is over 1 MiB.`)
  return decode(readFileSync(path))
}

function decode(bytes: Uint8Array): string {
  return decoderFor(bytes).decode(bytes)
}

async function phrasesIn(file: string): Promise<readonly string[]> {
  const { loadConfig } = await import('../config/load.ts')
  return loadConfig(file).hosts.read_only_phrases
}
