import { createReadStream, statSync } from 'node:fs'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { type Line, splitLines } from '../../audit/lines.ts'
import { tryParse, valueAt } from '../../json/value.ts'
import { codeOf, messageOf, RemitError } from '../../model/errors.ts'
import type { ConfigOptions } from '../options.ts'
import { usage } from '../wording.ts'
import { follow } from './follow.ts'
import { Progress } from './progress.ts'

export interface ReadOptions extends ConfigOptions {
  follow?: boolean
  progress?: boolean
}

export interface LogReader {
  files: string[]
  lines: AsyncIterable<Line[]>
  progress: Progress
}

const STDIN = '-'
const GZIPPED = /\.gz$/i

/** The lines of the files that were named, or of the configured log. */
export async function readLogs(named: string[], options: ReadOptions): Promise<LogReader> {
  const given = named.length > 0 ? [...new Set(named)] : [await configuredLog(options.config)]
  const sizes = given.map(sizeOf)
  // A pipe can be read only once, so it cannot be looked into first.
  const files = given.length > 1 && !sizes.includes(undefined) ? await oldestFirst(given) : given
  const total = sizes.reduce((sum: number, size) => sum + (size ?? 0), 0)
  const progress = new Progress(total, options.progress)
  const last = files.at(-1) ?? STDIN
  const followed = options.follow && !GZIPPED.test(last) && sizeOf(last) !== undefined ? last : undefined
  async function* lines(): AsyncGenerator<Line[]> {
    try {
      for (const file of files) {
        yield* linesOf(file, file === followed ? follow(file, progress) : chunksOf(file, progress))
      }
    } finally {
      progress.clear()
    }
  }
  return { files, lines: lines(), progress }
}

export function holdsNoDecision(file: string): RemitError {
  return usage(`${file} holds no decision. Give the file that decision_log.file names.`)
}

async function configuredLog(config: string): Promise<string> {
  const [{ loadSections }, { auditShape }, { pathFrom }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../config/audit-schema.ts'),
    import('../../config/values.ts'),
  ])
  const { file } = loadSections(config, (folder) => auditShape(pathFrom(folder))).decision_log
  if (file !== undefined) return file
  const advice = 'Name a file that holds it, pipe it in with -, or set decision_log.file.'
  throw usage(`With ${config}, the decision log goes to standard output. ${advice}`)
}

/** Undefined for a pipe. */
function sizeOf(file: string): number | undefined {
  try {
    const stats = file === STDIN ? undefined : statSync(file)
    if (stats?.isDirectory()) throw new Error('it is a folder')
    return stats?.isFile() ? stats.size : undefined
  } catch (error) {
    throw unreadable(file, error)
  }
}

/** A shell lists rotated files by name, which is seldom the order that they were written in. */
async function oldestFirst(files: string[]): Promise<string[]> {
  const starts: { file: string; at: number; seq: number }[] = []
  for (const file of files) {
    let first: unknown
    for await (const [line] of linesOf(file, chunksOf(file))) {
      first = line && tryParse(line.bytes.toString())
      if (line) break
    }
    const at = Date.parse(String(valueAt(first, 'timestamp'))) || Number.MAX_SAFE_INTEGER
    starts.push({ file, at, seq: Number(valueAt(first, 'seq')) || 0 })
  }
  return starts.sort((a, b) => a.at - b.at || a.seq - b.seq).map(({ file }) => file)
}

async function* linesOf(file: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<Line[]> {
  try {
    yield* splitLines(file === STDIN ? 'stdin' : file, chunks)
  } catch (error) {
    throw error instanceof RemitError ? error : unreadable(file, error)
  }
}

async function* chunksOf(file: string, progress?: Progress): AsyncGenerator<Buffer> {
  const stream: Readable = file === STDIN ? process.stdin : createReadStream(file)
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of stream) {
      progress?.advance(chunk.length)
      yield chunk
    }
  }
  // An error in the pipeline also ends its last stream, which throws it here.
  yield* GZIPPED.test(file) ? pipeline(counted(), createGunzip({ chunkSize: 65_536 }), () => {}) : counted()
}

function unreadable(file: string, error: unknown): RemitError {
  const why = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)
  return usage(`Cannot read ${file}: ${why}.`)
}
