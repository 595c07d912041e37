import { spend } from '../budget.ts'
import { isNumber, isObjectTerm, isSet, numberTerm, sortedEntries, type Term } from '../term.ts'
import { cidrContains, cidrIntersects } from './cidr.ts'
import { sprintf } from './format/sprintf.ts'
import { globMatch } from './glob.ts'
import { byPaths, isJson, marshal, strictBase64, unmarshal } from './json.ts'
import { arithmetic } from './numbers.ts'
import { type Builtin, fail, items, text, unsupported } from './operands.ts'

/** Built-ins that OPA's WASM runtime has, but answers differently from `opa eval`. The names are the runtime's. */
export const REPLACEMENTS: Record<string, Builtin> = {
  ...arithmetic,
  opa_glob_match: globMatch,
  opa_cidr_contains: cidrContains,
  opa_cidr_intersects: cidrIntersects,
  opa_json_marshal: marshal,
  opa_json_unmarshal: (json) => unmarshal(text(json)),
  opa_json_is_valid: (json) => typeof json === 'string' && isJson(json),
  opa_base64_is_valid: (encoded) => typeof encoded === 'string' && strictBase64(encoded) !== undefined,
  opa_strings_concat: (separator, parts) => items(parts).map(text).join(text(separator)),
  builtin_json_filter: byPaths(true),
  builtin_json_remove: byPaths(false),
  opa_template_string: (parts) => items(parts).map(interpolated).join(''),
  opa_strings_replace: (value, old, replacement) => {
    // OPA would put the replacement between the bytes of a character.
    if (old === '' && Buffer.byteLength(text(value)) > text(value).length) unsupported('a result that is not UTF-8')
    const pieces = old === '' ? ['', ...text(value), ''] : text(value).split(text(old))
    spend(16 * pieces.length * (1 + text(replacement).length))
    return pieces.join(text(replacement))
  },
  opa_strings_replace_n: (table, value) =>
    replaceEach(
      text(value),
      sortedEntries(isObjectTerm(table) ? table : fail()).map(([old, replacement]) => [text(old), text(replacement)]),
    ),
  opa_strings_indexof: (value, part) => {
    const at = text(value).indexOf(text(part) || fail())
    return numberTerm(at < 0 ? -1 : [...text(value).slice(0, at)].length)
  },
}

/** The compiler wraps each `{expression}` of a template in a set of its values. */
function interpolated(part: Term): string {
  const [value = '<undefined>', ...more] = isSet(part) ? part.items : [part]
  if (more.length > 0) throw new Error('a template string has more than one value')
  if (typeof value === 'string') return value
  return isNumber(value) ? value.text : text(sprintf('%v', [value]))
}

/** One pass, in which the first of the pairs that matches at a place wins. */
function replaceEach(value: string, pairs: [old: string, replacement: string][]): string {
  if (pairs[0]?.[0] === '') unsupported('replacing the empty string in strings.replace_n')
  let [output, from] = ['', 0]
  for (let at = 0; at < value.length; ) {
    spend(20 * pairs.length)
    const pair = pairs.find(([old]) => value.startsWith(old, at))
    if (pair) {
      spend(16 * pair[1].length)
      output += value.slice(from, at) + pair[1]
      from = at + pair[0].length
    }
    at = pair ? from : at + 1
  }
  return output + value.slice(from)
}
