import type { z } from 'zod'

/** One thing wrong with a document, in words that say how to mend it. */
export interface Problem {
  path: (string | number)[]
  message: string
}

type Issue = z.core.$ZodIssue

export type Checked<T> = { ok: true; value: T } | { ok: false; problems: Problem[] }

/** Parses with a schema, and on failure says what is wrong at each place. */
export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  const result = schema.safeParse(input, { error: wording })
  if (result.success) return { ok: true, value: result.data }
  return { ok: false, problems: result.error.issues.flatMap((issue) => problemsOf(issue, [])) }
}

export function formatPath(path: Problem['path']): string {
  return path.reduce<string>((text, step) => {
    if (typeof step === 'number') return `${text}[${step}]`
    return text ? `${text}.${step}` : step
  }, '')
}

/** The first few problems on one line. */
export function summarise(problems: Problem[]): string {
  const lines = problems.slice(0, 3).map(({ path, message }) => (path.length ? `${formatPath(path)}: ` : '') + message)
  return lines.join('; ').slice(0, 1000)
}

const KINDS: Record<string, string> = {
  array: 'a list',
  tuple: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
}

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type': {
      const kind = KINDS[issue.expected] ?? issue.expected
      return issue.input === undefined ? `missing; add it, as ${kind}` : `expected ${kind}`
    }
    case 'invalid_value': {
      const choices = issue.values.map(String)
      return `expected ${choices.join(' or ')}${suggestion(issue.input, choices)}`
    }
    case 'unrecognized_keys':
      // Only here is the schema at hand, so its keys travel in the message to `problemsOf`.
      return Object.keys((issue.inst as { shape?: object } | undefined)?.shape ?? {}).join(' ')
    default:
      return undefined
  }
}

function problemsOf(issue: Issue, parent: Problem['path']): Problem[] {
  const path = [...parent, ...issue.path.map((step) => (typeof step === 'symbol' ? String(step) : step))]
  if (issue.code === 'unrecognized_keys') {
    const known = issue.message.split(' ')
    const hint = (key: string): string => suggestion(key, known) || `; the keys here are ${known.join(', ')}`
    return issue.keys.map((key) => ({ path: [...path, key], message: `unknown key${hint(key)}` }))
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => problemsOf(inner, path))
  if (issue.code === 'invalid_union' && issue.errors.length > 0) {
    // The branch that got past the value's own type is the one that was meant.
    const meant = issue.errors.find((branch) => branch.some((it) => !isMismatch(it)))
    if (meant) return meant.flatMap((inner) => problemsOf(inner, path))
    const kinds = issue.errors.map((branch) => branch[0]?.message.replace(/^(expected|missing; add it, as) /, ''))
    return [{ path, message: `expected ${kinds.join(', or ')}` }]
  }
  return [{ path, message: issue.message }]
}

function isMismatch(issue: Issue): boolean {
  return issue.path.length === 0 && (issue.code === 'invalid_type' || issue.code === 'invalid_value')
}

function suggestion(input: unknown, choices: string[]): string {
  if (typeof input !== 'string' || input.length > 64) return ''
  const simple = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '')
  const [best] = choices
    .map((choice) => ({ choice, distance: editDistance(simple(input), simple(choice)) }))
    .filter(({ choice, distance }) => distance <= Math.min(2, Math.ceil(choice.length / 3)))
    .sort((a, b) => a.distance - b.distance)
  return best ? `; did you mean ${best.choice}?` : ''
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i)
  for (const [i, char] of [...a].entries()) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + (char === b[j] ? 0 : 1)))
    }
    row = next
  }
  return row.at(-1) ?? 0
}
