import { numberTerm } from '../term.ts'
import { cidrBuiltins } from './cidr.ts'
import { encodingBuiltins } from './encoding.ts'
import { jsonBuiltins } from './json.ts'
import { unitBuiltins } from './numbers.ts'
import { type Builtin, fail } from './operands.ts'
import { regexBuiltins } from './regex.ts'
import { semverBuiltins } from './semver.ts'
import { stringBuiltins } from './strings.ts'
import { subset } from './subset.ts'
import { timeBuiltins } from './time/index.ts'
import { uriBuiltins } from './uri.ts'
import { yamlBuiltins } from './yaml.ts'

/** The built-ins whose work is not linear in their operands, or is a library's, and that count none of it as fuel. */
export const UNMETERED =
  /^(regex\.|yaml\.|net\.cidr_(expand|merge|contains_matches)|object\.subset|json\.patch|indexof_n)/

/** The built-ins that OPA leaves to the host of a WASM module, and that Remit supplies. `now` is in nanoseconds. */
export function hostBuiltins(now: () => bigint): Record<string, Builtin> {
  return {
    ...stringBuiltins,
    ...timeBuiltins,
    ...regexBuiltins,
    ...cidrBuiltins,
    ...encodingBuiltins,
    ...semverBuiltins,
    ...jsonBuiltins,
    ...unitBuiltins,
    ...uriBuiltins,
    ...yamlBuiltins,
    'object.subset': subset,
    'time.now_ns': () => numberTerm(now()),
    trace: (note) => typeof note === 'string' || fail(),
  }
}
