import { join } from 'node:path'
import { z } from 'zod'
import { tryParse, valueAt } from '../../../json/value.ts'
import type { Sources } from './folder.ts'
import type { OpaResult } from './opa.ts'

const MAX_LENGTH = 4000
const REGO_V0 = /`(?:if|contains)` keyword is required|deprecated built-in function/

const errorsSchema = z.object({
  errors: z.array(
    z.object({
      message: z.string(),
      location: z.object({ file: z.string(), row: z.number() }).optional(),
      details: z.looseObject({ oneOf: z.array(z.unknown()).nullish() }).optional(),
    }),
  ),
})

/** opa's complaints, one a line, each led by the user's own file and line. */
export function describeFailure({ stdout, stderr }: OpaResult, dir: string): string {
  const errors = errorsSchema.safeParse(tryParse(stderr) ?? tryParse(stdout)).data?.errors
  const lines = errors?.map(({ message, location, details }) => {
    const where = location?.file ? `${join(dir, location.file)}:${location.row}: ` : ''
    const known = details?.oneOf?.map((term) => Object(term).value ?? term).join(', ')
    return where + message + (known ? `; the fields there are ${known}` : typesOf(details))
  })
  const text = (lines ? [...new Set(lines)].join('\n') : `${stdout}\n${stderr}`.trim()).slice(0, MAX_LENGTH)
  return REGO_V0.test(text) ? `${text}\nThis looks like Rego v0. Convert it with: opa fmt --write --v0-v1 ${dir}` : text
}

/** The two sides of a "match error", or the operands of a call that takes others. */
function typesOf({ a, b, have, want }: Record<string, unknown> = {}): string {
  if (a && b) return `: the left is ${typeName(a)}, and the right is ${typeName(b)}`
  const wanted = valueAt(want, 'args')
  // The last of the wanted types is the result's.
  if (!Array.isArray(have) || !Array.isArray(wanted)) return ''
  return `: it has (${have
    .slice(0, wanted.length - 1)
    .map(typeName)
    .join(', ')}), and wants (${wanted.slice(0, -1).map(typeName).join(', ')})`
}

function typeName(type: unknown): string {
  const [name = 'any', of, fields] = [valueAt(type, 'type'), valueAt(type, 'of'), valueAt(type, 'static')]
  if (name === 'any' && Array.isArray(of)) return of.map(typeName).join(' or ')
  if (name === 'object' && Array.isArray(fields)) return `object<${fields.map((it) => valueAt(it, 'key')).join(', ')}>`
  return String(name)
}

/** `file:line: ` of the first call to a function, if the sources show one. */
export function placeOfCall(name: string, sources: Sources, dir: string): string {
  for (const [file, text] of sources) {
    if (!file.endsWith('.rego')) continue
    const row = text.split('\n').findIndex((line) => !/^\s*#/.test(line) && line.includes(`${name}(`))
    if (row >= 0) return `${join(dir, file)}:${row + 1}: `
  }
  return ''
}
