import { createContext, Script } from 'node:vm'
import { type OutputUnit, Validator } from '@cfworker/json-schema'
import { stringifyExact } from '../../json/exact.ts'
import type { JsonObject } from '../../json/value.ts'
import { stepsOf } from '../pointer.ts'

/** What takes the place of a redacted value that its schema refuses, in turn. Undefined leaves the member out. */
const STAND_INS = ['masked@masked.invalid', 'https://masked.invalid/', null, undefined]

/** The schema is the upstream's, and one of its patterns could take for ever. Only a script can be given a timeout. */
const TIMEOUT_MS = 2000
const script = new Script('work()')
const context = createContext({})

/**
 * Mends `redacted` in place until it satisfies the schema, changing only what differs from `original`.
 * False if it cannot. A value that never satisfied its schema is not Remit's to mend.
 */
export function fitToSchema(redacted: unknown, original: unknown, schema: JsonObject): boolean {
  context.work = (): boolean => {
    // MCP's default dialect is 2020-12.
    const draft = /draft-0[67]/.test(String(schema.$schema)) ? '7' : '2020-12'
    const validator = new Validator(structuredClone(schema), draft, false)
    const errorsOf = (value: unknown): OutputUnit[] => validator.validate(JSON.parse(stringifyExact(value))).errors
    let errors = errorsOf(redacted)
    if (errors.length > 0 && errorsOf(original).length > 0) return true
    for (const standIn of STAND_INS) {
      if (errors.length === 0) return true
      for (const { instanceLocation } of errors) replace(redacted, original, instanceLocation, standIn)
      errors = errorsOf(redacted)
    }
    return errors.length === 0
  }
  try {
    return script.runInContext(context, { timeout: TIMEOUT_MS })
  } catch {
    return false
  } finally {
    context.work = undefined
  }
}

/** `location` is a JSON Pointer in a URI fragment (RFC 6901, section 6). */
function replace(redacted: unknown, original: unknown, location: string, standIn: unknown): void {
  const path = stepsOf(decodeURI(location))
  const key = path.pop()
  const [holder, before] = [redacted, original].map(
    (root) => path.reduce((node, step) => (node as JsonObject | undefined)?.[step], root) as JsonObject | undefined,
  )
  if (key === undefined || !holder || !Object.hasOwn(holder, key) || holder[key] === before?.[key]) return
  // An error is also reported for each object and array above the value at fault.
  if (holder[key] === null || typeof holder[key] !== 'object') holder[key] = standIn
}
