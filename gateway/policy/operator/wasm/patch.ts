// Patches a compiled policy as it loads, so that a folder and a bundle from plain `opa build` behave alike:
// - Each loop and rule burns fuel, and calls the host when it runs out. That bounds time with no watchdog thread.
// - Calls to the parts of OPA's WASM runtime that disagree with `opa eval` go to the host, which corrects them.
import {
  appended,
  type Instruction,
  leb,
  OP,
  Reader,
  readInstructions,
  readModule,
  SECTION,
  sized,
  writeModule,
} from './binary.ts'

/** Host calls from this id up are the patch's own. OPA numbers its built-ins from 0. */
export const REFUEL_ID = 1 << 20

/** The name of a correction for lookups under `data`, and for loops whose order shows in an array. */
export const DATA_LOOKUP = 'data_lookup'
export const ORDERED_LOOP = 'ordered_loop'
/** The `walk` built-in, which is corrected only in a rule that has such a loop. */
export const WALK = 'opa_value_transitive_closure'

const ORIGINALS: Record<string, string> = { [DATA_LOOKUP]: 'opa_value_get', [ORDERED_LOOP]: 'opa_value_iter' }
// A unit of fuel is about one instruction. A bulk copy may move megabytes.
const BULK_COST = 2000
// Enough for the module's start function, which runs before there is a host to call.
const FIRST_FUEL = 1 << 30
const I32 = 0x7f
const NO_RESULT = 0x40
const DATA_PARAMETER = 1
const RULE = /^g\d+\.data\b/

/**
 * The module with calls to `corrected[i]` sent to the host as `REFUEL_ID + 1 + i`. It exports the function that each
 * one replaced under the correction's name, and the globals `fuel` and `stack`.
 */
export function patch(wasm: Uint8Array, corrected: string[]): Uint8Array {
  const { sections, names } = readModule(wasm)
  const section = (id: number): Reader => new Reader(sections.get(id) ?? Uint8Array.of(0))
  const indexes = new Map([...names].map(([index, name]) => [name, index]))
  const indexOf = (name: string): number => indexes.get(name) ?? missing(name)
  const [types, functions, code] = [section(SECTION.type), section(SECTION.function), section(SECTION.code)]
  const arities = types.list(() => [types.byte(), types.sized().length, types.sized()][1] as number)
  const signatures = functions.list(() => functions.number())
  const bodies = code.list(() => code.sized())
  const imported = countImportedFunctions(section(SECTION.import))
  const fuel = leb(section(SECTION.global).number())

  const callHost = (id: number, arity: number): number[] => [
    ...[OP.const, ...leb(id), OP.const, 0],
    ...Array.from({ length: arity }, (_, i) => [OP.localGet, i]).flat(),
    ...[OP.call, ...leb(indexOf(`opa_builtin${arity}`))],
  ]
  const refuel = [OP.if, NO_RESULT, ...callHost(REFUEL_ID, 0), OP.drop, OP.end]
  const burn = (cost: number): number[] => [
    ...[OP.globalGet, ...fuel, OP.const, ...leb(cost), OP.subtract, OP.globalSet, ...fuel],
    ...[OP.globalGet, ...fuel, OP.const, 0, OP.lessThan, ...refuel],
  ]

  // A correction is a new function at the module's end, so that no index moves.
  const stubs = corrected.flatMap((name, i) => {
    const original = indexes.get(ORIGINALS[name] ?? name)
    if (original === undefined) return []
    const signature = signatures[original - imported] ?? missing(name)
    const call = callHost(REFUEL_ID + 1 + i, arities[signature] ?? 0)
    return [{ name, original, signature, body: sized(Uint8Array.from([0, ...call, OP.end])) }]
  })
  const stubIndexes = new Map(stubs.map(({ name }, i) => [name, imported + bodies.length + i]))

  const patched = bodies.map((body, i) => {
    const reader = new Reader(body)
    reader.list(() => [reader.number(), reader.byte()])
    const instructions = readInstructions(reader)
    const isRule = RULE.test(names.get(imported + i) ?? '')
    const targets = isRule ? callTargets(instructions, names) : undefined
    const costs = loopCosts(instructions)
    const parts: Uint8Array[] = []
    let copied = 0
    const replace = (start: number, end: number, bytes: number[]): void => {
      parts.push(body.subarray(copied, start), Uint8Array.from(bytes))
      copied = end
    }
    // Rego cannot recurse, but rules that each call the next one twice take exponential time with no loop.
    const entry = instructions[0]?.start ?? 0
    if (isRule) replace(entry, entry, burn(Math.min(instructions.length, 200)))
    for (const instruction of instructions) {
      const { op, start, end } = instruction
      const stub = stubIndexes.get(targets?.get(instruction) ?? '')
      if (stub !== undefined) replace(start, end, [OP.call, ...leb(stub)])
      else if (op === OP.loop) replace(end, end, burn(costs.get(instruction) ?? 1))
      else if (op === OP.prefixed && instruction.index >= 8) replace(end, end, burn(BULK_COST))
    }
    return sized(Buffer.concat([...parts, body.subarray(copied)]))
  })

  const extend = (id: number, entries: ArrayLike<number>[]): void => {
    const added = entries.map((entry) => Uint8Array.from(entry))
    sections.set(id, appended(sections.get(id) ?? missing(`section ${id}`), added))
  }
  const exported = (name: string, kind: number, index: number[]): number[] => [
    ...sized(Buffer.from(name)),
    kind,
    ...index,
  ]
  extend(
    SECTION.function,
    stubs.map(({ signature }) => leb(signature)),
  )
  extend(SECTION.global, [[I32, 1, OP.const, ...leb(FIRST_FUEL), OP.end]])
  extend(SECTION.export, [
    ...stubs.map(({ name, original }) => exported(name, 0, leb(original))),
    exported('compare', 0, leb(indexOf('opa_value_compare'))),
    exported('fuel', 3, fuel),
    // The linker puts the C stack's pointer first.
    exported('stack', 3, [0]),
  ])
  sections.set(SECTION.code, appended(Uint8Array.of(0), [...patched, ...stubs.map(({ body }) => body)]))
  return writeModule(wasm, sections)
}

/** For each call that may need correcting, the name of its correction. */
function callTargets(code: Instruction[], names: Map<number, string>): Map<Instruction, string> {
  const targets = new Map<Instruction, string>()
  // OPA compiles `data.a[b]` to a lookup for each step, from one local into the next, and assigns `x := data.a` to
  // a local of its own. So the locals that hold a step of a reference into `data` can be followed in order.
  const inData = new Set([DATA_PARAMETER])
  const open: (Instruction | undefined)[] = []
  for (const [at, instruction] of code.entries()) {
    const { op, index } = instruction
    // A Rego loop starts by asking for the next key, with two operands.
    if (op >= 0x02 && op <= OP.if) open.push(op === OP.loop ? code[at + 3] : undefined)
    if (op === OP.end) open.pop()
    const name = op === OP.call ? names.get(index) : undefined
    if (name === undefined) continue
    const [source, target] = [code[at - 2], code[at + 1]]
    if (name === 'opa_value_get' && source?.op === OP.localGet && inData.has(source.index)) {
      if (target?.op === OP.localSet || target?.op === OP.localTee) inData.add(target.index)
      // A loop's own key, which is set and not tested, is always found.
      if (target?.op === OP.localTee) targets.set(instruction, DATA_LOOKUP)
    } else if (name === 'opa_array_append') {
      for (const next of open) if (next && names.get(next.index) === 'opa_value_iter') targets.set(next, ORDERED_LOOP)
    } else targets.set(instruction, name)
  }
  const isOrdered = [...targets.values()].includes(ORDERED_LOOP)
  return isOrdered ? targets : new Map([...targets].filter(([, name]) => name !== WALK))
}

/** The length of each loop, less the loops inside it, which pay for themselves. */
function loopCosts(code: Instruction[]): Map<Instruction, number> {
  const costs = new Map<Instruction, number>()
  const loops: (Instruction | undefined)[] = []
  for (const instruction of code) {
    const loop = loops.at(-1)
    if (loop) costs.set(loop, (costs.get(loop) ?? 0) + (instruction.op === OP.call ? 20 : 1))
    if (instruction.op >= 0x02 && instruction.op <= OP.if) loops.push(instruction.op === OP.loop ? instruction : loop)
    if (instruction.op === OP.end) loops.pop()
  }
  return costs
}

/** OPA's modules import functions and one memory (WebAssembly Core 2.0, section 5.5.5). */
function countImportedFunctions(reader: Reader): number {
  const kinds = reader.list(() => {
    const [, , kind, first] = [reader.name(), reader.name(), reader.byte(), reader.number()]
    if (kind === 2) for (let limits = first & 1 ? 2 : 1; limits > 0; limits--) reader.number()
    else if (kind !== 0) throw new Error('it imports what OPA does not')
    return kind
  })
  return kinds.filter((kind) => kind === 0).length
}

function missing(name: string): never {
  throw new Error(`it does not name its ${name}, so it was stripped, or not built by OPA`)
}
