// opa-wasm's own loader passes a built-in's arguments through JSON.parse, which rounds every time in nanoseconds and
// turns sets into arrays, and its sprintf and regex.split differ from OPA's. So Remit supplies the module's imports
// (https://www.openpolicyagent.org/docs/wasm#imports), and hands the instance to opa-wasm to evaluate.
import { createRequire } from 'node:module'
import type { LoadedPolicy } from '@open-policy-agent/opa-wasm'

/** A built-in that the module asks its host for. Arguments and result are Rego terms, as text. */
export type HostFunction = (args: string[]) => string | undefined

interface Exports {
  opa_wasm_abi_version?: WebAssembly.Global
  opa_wasm_abi_minor_version?: WebAssembly.Global
  builtins(): number
  opa_malloc(bytes: number): number
  opa_value_dump(value: number): number
  opa_value_parse(text: number, length: number): number
}

// Its ES module entry does not export the class by name.
const opa: typeof import('@open-policy-agent/opa-wasm') = createRequire(import.meta.url)('@open-policy-agent/opa-wasm')

const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { fatal: true })

/** A new instance whose built-ins are exactly `functions`, and the names of those that it may call. */
export function instantiate(
  module: WebAssembly.Module,
  limits: WebAssembly.MemoryDescriptor,
  functions: Record<string, HostFunction>,
): { policy: LoadedPolicy; builtins: string[] } {
  const memory = new WebAssembly.Memory(limits)
  const read = (address: number): string => {
    const bytes = new Uint8Array(memory.buffer, address)
    return decoder.decode(bytes.subarray(0, bytes.indexOf(0)))
  }
  const store = (term: string): number => {
    const bytes = encoder.encode(term)
    const address = exports.opa_malloc(bytes.length)
    new Uint8Array(memory.buffer).set(bytes, address)
    return exports.opa_value_parse(address, bytes.length) || fail('a built-in gave a value that OPA cannot parse')
  }
  const call = (id: number, _context: number, ...args: number[]): number => {
    const name = names.get(id) ?? ''
    const run = functions[name] ?? fail(`the built-in ${name} is missing`)
    const result = run(args.map((value) => read(exports.opa_value_dump(value))))
    return result === undefined ? 0 : store(result)
  }
  const env = {
    memory,
    opa_abort: (message: number) => fail(read(message)),
    // Standard output may be the decision log.
    opa_println() {},
    ...Object.fromEntries([0, 1, 2, 3, 4].map((arity) => [`opa_builtin${arity}`, call])),
  }
  const instance = new WebAssembly.Instance(module, { env })
  const exports = instance.exports as unknown as Exports
  if (exports.opa_wasm_abi_version?.value !== 1) fail('it does not have version 1 of the OPA ABI')
  const ids: Record<string, number> = JSON.parse(read(exports.opa_value_dump(exports.builtins())))
  const names = new Map(Object.entries(ids).map(([name, id]) => [id, name]))
  const policy = new opa.LoadedPolicy({ instance, module }, memory, exports.opa_wasm_abi_minor_version?.value)
  return { policy, builtins: Object.keys(ids) }
}

function fail(message: string): never {
  throw new Error(message)
}
