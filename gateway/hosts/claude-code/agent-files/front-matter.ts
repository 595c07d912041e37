import { parseDocument } from 'yaml'
import { isObject } from '../../../json/value.ts'

export interface Field {
  /** As it was written. */
  key: string
  value: unknown
}

export interface FrontMatter {
  /** By the key that Claude Code documents, however it was spelled. */
  fields: Map<string, Field>
  /** Why its limits cannot be trusted. */
  fault?: string
  /** Claude Code sees front matter only on the first line. */
  late: boolean
}

const LIMITS = ['tools', 'disallowedTools', 'permissionMode', 'isolation']
const KEYS = new Map([
  ...[...LIMITS, 'name', 'description', 'memory'].map((key) => [key.toLowerCase(), key] as const),
  ['allowedtools', 'tools'],
  ['tool', 'tools'],
  ['disallowtools', 'disallowedTools'],
  ['deniedtools', 'disallowedTools'],
])
const KEY_LINE = /^([ \t]*)["']?([A-Za-z][\w-]{0,40})["']?[ \t]{0,40}[:=](.*)$/

/** Undefined for a file that has none, such as a README. */
export function readFrontMatter(text: string): FrontMatter | undefined {
  const lines = text.replaceAll('\u00a0', ' ').split(/\r\n?|\n/)
  const open = lines.findIndex((line) => line.trim() !== '')
  if (lines[open]?.trim() !== '---') return undefined
  const close = lines.findIndex((line, i) => i > open && line.trimEnd() === lines[open]?.trimEnd())
  const block = lines.slice(open + 1, close < 0 ? undefined : close)
  const whole = parseYaml(block.join('\n'))
  const { found, fault } = isObject(whole) ? { found: fieldsOf(whole), fault: undefined } : readKeyByKey(block)
  const matter: FrontMatter = { fields: new Map(), fault, late: open > 0 }
  if (close < 0) matter.fault = 'its front matter has no closing --- line'
  for (const field of found) {
    const key = documentedKey(field.key)
    if (!key) continue
    if (!matter.fields.has(key)) matter.fields.set(key, field)
    else if (key !== 'description') matter.fault ??= `it states ${key} twice`
  }
  return matter
}

/** Many a description is not YAML ("Use when: …", examples over several lines), and the other keys still count. */
function readKeyByKey(lines: string[]): { found: Field[]; fault?: string } {
  const entries: { key: string; lines: string[] }[] = []
  let fault: string | undefined
  for (const line of lines) {
    const [, indent, key, rest = ''] = KEY_LINE.exec(line) ?? []
    if (key && !indent) entries.push({ key, lines: [rest] })
    else entries.at(-1)?.lines.push(line.replace(/^\t+/, '  '))
    if (key && indent && LIMITS.includes(documentedKey(key) ?? '')) fault ??= `${key} is indented`
  }
  const found = entries.map(({ key, lines }) => {
    const parsed = documentedKey(key) && parseYaml(`value: ${lines.join('\n')}`)
    return { key, value: isObject(parsed) ? parsed.value : lines.join('\n').trim() }
  })
  return { found, fault }
}

function documentedKey(key: string): string | undefined {
  return KEYS.get(key.toLowerCase().replace(/[-_ ]/g, ''))
}

/** Every scalar stays a string. Undefined if it is not YAML. */
function parseYaml(text: string): unknown {
  try {
    const document = parseDocument(text, { schema: 'failsafe', merge: true, prettyErrors: false, logLevel: 'error' })
    return document.errors.length === 0 ? document.toJS() : undefined
  } catch {
    return undefined
  }
}

function fieldsOf(map: Record<string, unknown>): Field[] {
  return Object.entries(map).map(([key, value]) => ({ key, value }))
}
