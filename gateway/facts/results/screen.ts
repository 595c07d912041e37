// Finds and redacts sensitive data in one JSON-RPC message from an upstream. It is pure, so a worker can run it.
import { isUtf8 } from 'node:buffer'
import { ExactNumber, parseExact, stringifyExact } from '../../json/exact.ts'
import { findStructureFault } from '../../json/structure.ts'
import { isObject, type JsonObject, valueAt } from '../../json/value.ts'
import type { Finding, FindingClass } from '../../model/finding.ts'
import { decode } from '../sensitive/decode.ts'
import { inspect } from '../sensitive/inspect.ts'
import { fitToSchema } from './fit-schema.ts'

export interface ScreenOptions {
  redact: FindingClass[]
  /** The gateway's own credentials, which count as secrets. */
  literals: readonly string[]
  /** The tool's `outputSchema`, which a redacted `structuredContent` must still satisfy. */
  outputSchema?: unknown
}

export interface Screened {
  /** Pointers start at the message's `result`, `error` or `params`. */
  findings: Finding[]
  /** Absent when the message can pass as it came. */
  text?: string
}

const MAX_DEPTH = 500
/** A client sends these back as they are, and no model reads them. */
const OPAQUE = ['requestState', 'progressToken']
const UNFIT =
  'Remit left out the structured part of this result, which would not fit its schema once redacted. The call did take effect: do not repeat it.'

/** Throws if the message is nested too deeply to read. */
export function screenMessage(text: string, { redact, literals, outputSchema }: ScreenOptions): Screened {
  const fault = findStructureFault(text, MAX_DEPTH)
  if (fault?.kind === 'too-deep') throw new Error(`The answer is nested more than ${MAX_DEPTH} levels deep.`)
  const message: JsonObject = parseExact(text)
  const findings: Finding[] = []
  // Of two equal keys only the last is screened, so such a message is printed again without the first.
  let changed = fault !== undefined
  for (const key of ['result', 'error', 'params'].filter((it) => it in message)) {
    const body = message[key]
    const restore = setBinaryAside(body)
    const { masked, findings: found } = inspect(body, { literals, only: redact })
    findings.push(...found)
    restore(masked)
    message[key] = masked
    changed ||= masked !== body
    if (!isObject(masked) || !isObject(body) || masked.structuredContent === body.structuredContent) continue
    redactTextCopies(masked, body)
    if (isObject(outputSchema)) refit(masked, body.structuredContent, outputSchema)
  }
  return { findings, text: changed ? stringifyExact(message) : undefined }
}

/**
 * A server should repeat its structured content as text (MCP, Tools, "Structured Content"). In text the detectors cannot
 * see which key a value is under, so a copy that they redacted differently is printed again from the redacted structure.
 */
function redactTextCopies(result: JsonObject, original: JsonObject): void {
  if (!Array.isArray(result.content)) return
  const plain = (json: string): string => (decode(json)?.text ?? json).replace(/\s/g, '')
  const redacted = stringifyExact(result.structuredContent)
  const [before, after] = [stringifyExact(original.structuredContent), redacted].map(plain)
  result.content = result.content.map((block, at) => {
    const text = Array.isArray(original.content) ? valueAt(original.content[at], 'text') : undefined
    const isCopy = typeof text === 'string' && plain(text) === before
    return isCopy && plain(block.text) !== after ? { ...block, text: redacted } : block
  })
}

/** Clients check `structuredContent` against the tool's schema, except in an error (MCP, Tools, "Output Schema"). */
function refit(result: JsonObject, original: unknown, schema: JsonObject): void {
  if (fitToSchema(result.structuredContent, original, schema)) return
  const content = [...(Array.isArray(result.content) ? result.content : []), { type: 'text', text: UNFIT }]
  Object.assign(result, { content, structuredContent: undefined, isError: true })
}

/**
 * Takes out of `body` what must not be read as prose, and decodes a `blob` that is text.
 * Returns the function that puts it all back, into `body` and a redacted copy of it.
 */
function setBinaryAside(body: unknown): (copy: unknown) => void {
  const steps: { path: string[]; key: string; value: string; restore(screened: unknown): unknown }[] = []
  const binary = new Set<string>()
  // In free-form data a key has no fixed meaning, so a value is binary there only if it repeats one that is.
  const visit = (node: unknown, path: string[], freeForm: boolean): void => {
    if (typeof node !== 'object' || node === null || node instanceof ExactNumber) return
    const holder = node as JsonObject
    const isFreeForm = (key: string): boolean => key === 'structuredContent' || (key === 'data' && path.length === 0)
    const entries = Object.entries(holder).sort(([a], [b]) => Number(isFreeForm(a)) - Number(isFreeForm(b)))
    for (const [key, value] of entries) {
      if (typeof value !== 'string') visit(value, [...path, key], freeForm || isFreeForm(key))
      else if (key === 'uri' && !freeForm)
        steps.push({ path, key, value, restore: (it) => (it === value ? it : asUri(String(it))) })
      else if (key === 'blob' || OPAQUE.includes(key) || (key === 'data' && isMedia(holder) && !isFreeForm(key))) {
        const bytes = key === 'blob' ? Buffer.from(value, 'base64') : undefined
        const readable = bytes && isUtf8(bytes) ? bytes.toString() : ''
        if (!freeForm) binary.add(value)
        else if (!binary.has(value) && !(readable && bytes?.toString('base64') === value)) continue
        holder[key] = readable
        const restore = (it: unknown): string => (it === readable ? value : Buffer.from(String(it)).toString('base64'))
        steps.push({ path, key, value, restore })
      }
    }
  }
  visit(body, [], false)
  return (copy) => {
    for (const { path, key, value, restore } of steps) {
      const [redacted, original] = [copy, body].map((root) =>
        path.reduce((node, step) => (node as JsonObject | undefined)?.[step], root),
      )
      if (isObject(redacted)) redacted[key] = restore(redacted[key])
      if (isObject(original)) original[key] = value
    }
  }
}

function isMedia({ type }: JsonObject): boolean {
  return type === 'image' || type === 'audio'
}

/** Some clients parse a resource's address, where a marker's brackets and colon have other meanings. */
function asUri(redacted: string): string {
  return redacted.replace(/\[masked:(\w+)\]/g, 'masked-$1')
}
