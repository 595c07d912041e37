import { existsSync, mkdirSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { applyEdits, modify } from 'jsonc-parser'
import writeFileAtomic from 'write-file-atomic'
import { isObject, type JsonObject, tryParse } from '../../json/value.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { decodeText } from '../../model/text.ts'

/** Claude Code's own state file grows to several megabytes. */
const MAX_BYTES = 256 * 1024 * 1024

/** A file that is empty reads as `{}`, and so does a missing one that is not required. */
export function readJsonFile(path: string, { required = false } = {}): JsonObject {
  return required || existsSync(path) ? parseSettings(readText(path).trim() || '{}', path) : {}
}

export function parseSettings(text: string, where: string): JsonObject {
  const value = tryParse(text)
  if (isObject(value)) return value
  // The parser's own message would quote the text, which may hold a credential.
  throw new RemitError(
    'invalid-config',
    `${where} is not a JSON object, so nothing was changed. Look for a comment or a trailing comma, which JSON does not allow.`,
  )
}

/** Replaces the file in one step. Only the members that differ are edited, so the rest stays as the user wrote it. */
export function writeJsonFile(path: string, value: object): void {
  const exists = existsSync(path)
  const before = exists ? readText(path) : ''
  const wanted = `${JSON.stringify(value, null, 2)}\n`
  const edited = isObject(tryParse(before)) ? edit(before, [], tryParse(before), JSON.parse(wanted)) : wanted
  // Of two members with one name, the editor changes the first and a host reads the last.
  const text = isDeepStrictEqual(tryParse(edited), JSON.parse(wanted)) ? edited : wanted
  try {
    mkdirSync(dirname(path), { recursive: true })
    writeFileAtomic.sync(path, text, exists ? {} : { mode: 0o600 })
  } catch (error) {
    throw new RemitError('invalid-config', `cannot write ${path}: ${messageOf(error)}`)
  }
}

function edit(text: string, path: string[], from: unknown, to: unknown): string {
  if (isDeepStrictEqual(from, to)) return text
  if (isObject(from) && isObject(to))
    return Object.keys({ ...from, ...to }).reduce((it, key) => edit(it, [...path, key], from[key], to[key]), text)
  const indent = /\n([ \t]+)"/.exec(text)?.[1] ?? '  '
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length }
  return applyEdits(text, modify(text, path, to, { formattingOptions }))
}

/** The object under a key, or an empty one. */
export function objectAt(holder: unknown, key: string): JsonObject {
  const value = isObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined
  return isObject(value) ? value : {}
}

export function stringsAt(holder: JsonObject, key: string): string[] {
  const value = holder[key]
  return Array.isArray(value) ? value.map(String) : []
}

function readText(path: string): string {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES} bytes`)
    return decodeText(readFileSync(path))
  } catch (error) {
    throw new RemitError('invalid-config', `cannot read ${path}: ${messageOf(error)}`)
  }
}
