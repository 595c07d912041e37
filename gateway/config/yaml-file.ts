import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type YAMLError,
} from 'yaml'
import type { z } from 'zod'
import { messageOf, RemitError } from '../model/errors.ts'
import { check, formatPath, type Problem } from '../model/problems.ts'

const MAX_REPORTED = 20

const ADVICE: Partial<Record<YAMLError['code'], string>> = {
  DUPLICATE_KEY: 'this key is given twice; keep one',
  TAB_AS_INDENT: 'indent with spaces, not tabs',
  MULTIPLE_DOCS: 'expected one YAML document; remove the second ---',
}

const QUOTE_STAR = 'a value that starts with * must be quoted, as in "*"'

// What a line that does not parse usually means.
const SLIPS = [
  { pattern: /^```/, advice: 'remove the Markdown fence' },
  { pattern: /^\s*\/[/*]/, advice: 'start a comment with #' },
  { pattern: /\u00a0/, advice: 'this line has a non-breaking space; type a plain one' },
  { pattern: /(^|[\s[,])\*/, advice: QUOTE_STAR },
  { pattern: /[{[][^"']*\$\{/, advice: 'inside braces or brackets, a value with a variable must be quoted' },
]

/** A YAML or JSON document whose problems are reported by file, line and key. */
export class YamlFile {
  readonly document: Document
  readonly #name: string
  readonly #lines = new LineCounter()

  constructor(name: string, text: string) {
    this.#name = name
    // Pretty errors are off, because they quote the line, which may hold a credential.
    this.document = parseDocument(text.replace(/\r\n?/g, '\n'), {
      lineCounter: this.#lines,
      prettyErrors: false,
      merge: true,
    })
    const [error] = [...this.document.errors, ...this.document.warnings]
    if (!error) return
    const { line, col } = this.#lines.linePos(error.pos[0])
    const source = text.split(/\r\n?|\n/)[line - 1] ?? ''
    const slip = SLIPS.find(({ pattern }) => pattern.test(source))?.advice
    throw new RemitError(
      'invalid-config',
      `${name}:${line}:${col}: ${ADVICE[error.code] ?? slip ?? `not valid YAML: ${error.message}`}`,
    )
  }

  value(): unknown {
    try {
      const value: unknown = this.document.toJS()
      // An alias inside its own anchor makes a cycle, which nothing downstream could walk.
      JSON.stringify(value)
      return value
    } catch (error) {
      const advice = /alias/i.test(messageOf(error)) ? `; ${QUOTE_STAR}` : ''
      throw new RemitError('invalid-config', `${this.#name}: ${messageOf(error).split('\n')[0]}${advice}`)
    }
  }

  /** Throws every problem at once, with `earlier` ones that were found before the schema ran. */
  parse<T>(schema: z.ZodType<T>, value: unknown = this.value(), earlier: Problem[] = []): T {
    const result = check(schema, value)
    if (result.ok && earlier.length === 0) return result.value
    const known = new Set(earlier.map(({ path }) => formatPath(path)))
    const problems = [
      ...earlier,
      ...(result.ok ? [] : result.problems.filter(({ path }) => !known.has(formatPath(path)))),
    ]
    const placed = problems.map((problem) => ({ ...problem, ...this.#lines.linePos(this.#offsetOf(problem.path)) }))
    const lines = placed
      .sort((a, b) => a.line - b.line)
      .slice(0, MAX_REPORTED)
      .map(
        ({ line, col, path, message }) =>
          `${this.#name}:${line || 1}:${col || 1}: ${path.length ? `${formatPath(path)}: ` : ''}${message}`,
      )
    throw new RemitError('invalid-config', lines.join('\n'))
  }

  /** Where the key is in the text. For a missing key, it is where the nearest one above it is. */
  #offsetOf(path: Problem['path']): number {
    let node: unknown = this.document.contents
    let offset = (isNode(node) && node.range?.[0]) || 0
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(this.document)
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
        : undefined
      const place = pair ? pair.key : isSeq(node) && typeof step === 'number' ? node.items[step] : undefined
      if (!isNode(place)) break
      offset = place.range?.[0] ?? offset
      node = pair ? pair.value : place
    }
    return offset
  }
}
