// opa-wasm's own loader passes a built-in's arguments through JSON.parse, which rounds every time in nanoseconds and
// turns sets into arrays, and its sprintf and regex.split differ from OPA's. So Remit supplies the module's imports
// (https://www.openpolicyagent.org/docs/wasm#imports), and hands the instance to opa-wasm to evaluate.
import { createRequire } from 'node:module'
import type { LoadedPolicy } from '@open-policy-agent/opa-wasm'

export interface Instance {
  memory: WebAssembly.Memory
  exports: WebAssembly.Exports
  /** The id of each built-in that the module may ask its host for. */
  builtins: Record<string, number>
}

/** What stands outside one instance. */
export interface Host {
  /** Runs a built-in. Its operands and result are addresses in the instance's memory, and 0 is undefined. */
  call(id: number, values: number[]): number
  /** Makes the instance fit for use after it threw, and says whether it could. */
  recover(thrown: unknown): boolean
}

export interface Instantiated extends Instance {
  policy: LoadedPolicy
  host?: Host
}

interface Exports {
  opa_wasm_abi_version?: WebAssembly.Global
  opa_wasm_abi_minor_version?: WebAssembly.Global
  builtins(): number
  opa_json_dump(value: number): number
}

// Its ES module entry does not export the class by name.
const opa: typeof import('@open-policy-agent/opa-wasm') = createRequire(import.meta.url)('@open-policy-agent/opa-wasm')

export function instantiate(
  module: WebAssembly.Module,
  limits: WebAssembly.MemoryDescriptor,
  hostFor?: (instance: Instance) => Host,
): Instantiated {
  const memory = new WebAssembly.Memory(limits)
  const read = (address: number): string => {
    const bytes = Buffer.from(memory.buffer, address)
    return bytes.toString('utf8', 0, bytes.indexOf(0))
  }
  const call = (id: number, _context: number, ...values: number[]): number =>
    host ? host.call(id, values) : fail('it called a built-in, and has none')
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
  const parts = {
    memory,
    exports: instance.exports,
    builtins: JSON.parse(read(exports.opa_json_dump(exports.builtins()))),
  }
  const host = hostFor?.(parts)
  const policy = new opa.LoadedPolicy({ instance, module }, memory, exports.opa_wasm_abi_minor_version?.value)
  return { ...parts, policy, host }
}

function fail(message: string): never {
  throw new Error(message)
}
