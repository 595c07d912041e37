// Where OPA's WASM runtime disagrees with `opa eval`, by the runtime's name for the function. The test
// test/policy/differential.test.ts compares every built-in that a policy may call.
import { OverBudget, spendOnHost } from '../budget.ts'
import { strictBase64, strictBase64Url } from '../builtins/json.ts'
import { type Builtin, fail, plainInteger, text, Undefined } from '../builtins/operands.ts'
import { REPLACEMENTS } from '../builtins/replacements.ts'
import { numberTerm, type Term } from '../term.ts'
import { type Heap, NotText } from './heap.ts'
import { DATA_LOOKUP, ORDERED_LOOP, WALK } from './patch.ts'

/** Takes and gives addresses. */
export type HostFunction = (...values: number[]) => number

/** A built-in over terms, as the module calls it. */
export function overHeap(heap: Heap, builtin: Builtin, name?: string): HostFunction {
  return (...values) => {
    spendOnHost(4)
    try {
      return heap.write(builtin(...values.map((value) => heap.read(value))))
    } catch (thrown) {
      if (thrown instanceof Undefined) return 0
      if (name && thrown instanceof Error && !(thrown instanceof OverBudget))
        thrown.message = `${name}: ${thrown.message}`
      throw thrown
    }
  }
}

type Correction = (heap: Heap, original: HostFunction) => HostFunction

export const CORRECTIONS: Record<string, Correction> = {
  ...Object.fromEntries(Object.entries(REPLACEMENTS).map(([name, builtin]) => [name, replaced(builtin)])),
  [DATA_LOOKUP]: dataLookup,
  [ORDERED_LOOP]: orderedLoop,
  // The difference of two sets is right as it is, and may be large.
  opa_arith_minus: (heap, original) => {
    const ofNumbers = overHeap(heap, REPLACEMENTS.opa_arith_minus as Builtin)
    return (a, b) => (heap.kind(a) === 'number' ? ofNumbers(a, b) : original(a, b))
  },
  opa_regex_match: mending(re2Pattern),
  opa_regex_is_valid: mending(re2Pattern),
  opa_regex_find_all_string_submatch: mending(re2Pattern, undefined, (count) =>
    plainInteger(count) < 0n ? numberTerm(-1) : index(count),
  ),
  opa_base64_decode: decoding(strictBase64),
  opa_base64_url_decode: decoding(strictBase64Url),
  opa_array_slice: mending(undefined, index, index),
  opa_strings_substring: mending(undefined, index, index),
  builtin_object_union_n: (heap, original) => (objects) => {
    if (heap.kind(objects) !== 'array') return 0
    return heap.items(objects).length === 0 ? heap.write({ kind: 'object', entries: [] }) : original(objects)
  },
  // OPA passes over a null in a set.
  opa_agg_min: (heap, original) => (values) => {
    const others = heap.kind(values) === 'set' ? heap.keys(values).filter((it) => heap.kind(it) !== 'null') : []
    return others.length > 0 ? others.reduce((a, b) => (heap.call('compare', a, b) < 0 ? a : b)) : original(values)
  },
  // Sorted by path, the pairs are in the order in which `opa eval` walks.
  [WALK]: (heap, original) => (value) => heap.sortInPlace(original(value)),
}

/** Bytes that are not text, as `base64.decode` can give, are left to the runtime's own function. */
function replaced(builtin: Builtin): Correction {
  return (heap, original) => {
    const replacement = overHeap(heap, builtin)
    return (...values) => {
      try {
        return replacement(...values)
      } catch (thrown) {
        if (thrown instanceof NotText) return original(...values)
        throw thrown
      }
    }
  }
}

/** Keeps the runtime's function, which is quick on long operands, and mends each operand that has a mender. */
function mending(...menders: (((operand: Term) => Term) | undefined)[]): Correction {
  return (heap, original) =>
    (...values) =>
      orUndefined(() => {
        const mended = values.map((value, i) => {
          const mend = menders[i]
          if (!mend) return value
          const operand = heap.read(value)
          const better = mend(operand)
          return better === operand ? value : heap.write(better)
        })
        return original(...mended)
      })
}

/** The runtime takes only 32-bit integers. */
function index(operand: Term): Term {
  return numberTerm(Math.max(-(2 ** 30), Math.min(2 ** 30, Number(plainInteger(operand)))))
}

/** The runtime's decoders accept malformed text, and refuse the empty string. */
function decoding(strict: (encoded: string) => string | undefined): Correction {
  return (heap, original) => (value) =>
    orUndefined(() => {
      const encoded = strict(text(heap.read(value))) ?? fail()
      return encoded === '' ? heap.write('') : original(heap.write(encoded))
    })
}

function orUndefined(run: () => number): number {
  try {
    return run()
  } catch (thrown) {
    if (thrown instanceof Undefined) return 0
    throw thrown
  }
}

/** The runtime's RE2 is older than Go's `(?<name>…)`, has `\C` for any byte, and ends a pattern at a NUL. */
function re2Pattern(pattern: Term): Term {
  if (typeof pattern !== 'string' || !/\(\?<|\\C|\0/.test(pattern)) return pattern
  const PIECE = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]?|\(\?<|\0/gs
  return pattern.replace(PIECE, (piece) => {
    if (piece === '(?<') return '(?P<'
    // Go has no such escape, and neither has `\y`.
    if (piece === '\\C') return '\\y'
    return piece.startsWith('\\Q') ? piece.replaceAll('\0', '\\E\\x00\\Q') : piece.replaceAll('\0', '\\x00')
  })
}

/** OPA's store has paths of text, so `data.a[17]` finds the key "17", and `data.list["0"]` the first item. */
function dataLookup(heap: Heap, original: HostFunction): HostFunction {
  return (container = 0, key = 0) => {
    const [outer, inner] = [heap.kind(container), heap.kind(key)]
    if (outer === 'object' && inner === 'number')
      return original(container, key) || original(container, heap.write(heap.digits(key)))
    if (outer !== 'array' || inner !== 'string') return original(container, key)
    const step = heap.read(key) as string
    return /^[+-]?\d{1,18}$/.test(step) ? original(container, heap.write(numberTerm(BigInt(step)))) : 0
  }
}

/** `opa eval` visits keys and members in sorted order, and the runtime in the order of their hashes. */
function orderedLoop(heap: Heap, original: HostFunction): HostFunction {
  // A loop starts by asking for its first key, so what an earlier evaluation left at an address is never read.
  const successors = new Map<number, Map<number, number>>()
  return (container = 0, previous = 0) => {
    const kind = heap.kind(container)
    if (kind !== 'object' && kind !== 'set') return original(container, previous)
    if (previous === 0) {
      const keys = heap.keys(container).sort((a, b) => heap.call('compare', a, b))
      spendOnHost(keys.length)
      successors.set(container, new Map(keys.map((key, i) => [keys[i - 1] ?? 0, key])))
    }
    return successors.get(container)?.get(previous) ?? 0
  }
}
