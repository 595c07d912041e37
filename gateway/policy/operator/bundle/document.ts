import { isObject, tryParse } from '../../../json/value.ts'
import { decoderFor } from '../../../model/text.ts'
import { refuse } from '../refusal.ts'
import { parseTerm, printTerm } from '../term.ts'

const quote = (text: string): string =>
  JSON.stringify(text.toWellFormed()).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')

export function documentText(name: string, bytes: Uint8Array): string {
  const text = decoderFor(bytes).decode(bytes)
  return isObject(tryParse(text)) ? text : refuse(`Its ${name} is not a JSON object. Build it again.`)
}

/** A bundle's JSON file in the form that OPA signs: keys sorted, no spaces, and numbers as they were written. */
export function canonicalDocument(name: string, bytes: Uint8Array): string {
  // A key given twice stays twice, so that adding one breaks the signature.
  return printTerm(parseTerm(documentText(name, bytes)), { quote, space: '' })
}
