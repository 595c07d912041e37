import type { LoadedPolicy } from '@open-policy-agent/opa-wasm'
import { type HostFunction, instantiate } from './host-calls.ts'

const PAGE_BYTES = 65_536
// WASM memory never shrinks, so an instance that one large input has grown by more than this is replaced.
const KEEP_BYTES = 16 * 1024 * 1024

const encoder = new TextEncoder()
// In JSON text: an escaped backslash or a surrogate pair, which stay, or else a lone surrogate, which OPA cannot parse.
const ESCAPES = /\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}/gi

export interface EngineOptions {
  module: WebAssembly.Module
  /** The `data` document, as JSON text. */
  data: string
  maxMemoryBytes: number
  /** Must cover the module's own constants. */
  initialPages?: number
  builtins?: Record<string, HostFunction>
}

/** One compiled Rego module. No evaluation depends on the one before it. */
export class Engine {
  readonly #options: EngineOptions
  #instance: LoadedPolicy | undefined
  #freshBytes = 0
  #required: string[] = []

  constructor(options: EngineOptions) {
    this.#options = options
    this.#instance = this.#instantiate()
  }

  get entrypoints(): string[] {
    return Object.keys(this.#ready().entrypoints)
  }

  /** The built-ins that the module may call and that the options do not supply. */
  get missingBuiltins(): string[] {
    const { builtins = {} } = this.#options
    return this.#required.filter((name) => !Object.hasOwn(builtins, name))
  }

  /** Replaces a discarded instance now, so that loading the data does not count against a caller's time limit. */
  prepare(): void {
    this.#ready()
  }

  /** The entrypoint's value for an input given as JSON text, or undefined if it has none. May throw anything. */
  evaluate(entrypoint: string, input: string): unknown {
    const instance = this.#ready()
    // Put back only on success: throws corrupt an instance, and a timeout ends this function with no catch or finally.
    this.#instance = undefined
    const results: { result: unknown }[] = instance.evaluate(toBuffer(input), entrypoint)
    if (instance.mem.buffer.byteLength <= this.#freshBytes + KEEP_BYTES) this.#instance = instance
    return results[0]?.result
  }

  #ready(): LoadedPolicy {
    this.#instance ??= this.#instantiate()
    return this.#instance
  }

  #instantiate(): LoadedPolicy {
    const { module, data, maxMemoryBytes, builtins = {}, initialPages = 16 } = this.#options
    const memory = { initial: initialPages, maximum: Math.ceil(maxMemoryBytes / PAGE_BYTES) }
    const { policy: instance, builtins: required } = instantiate(module, memory, builtins)
    this.#required = required
    instance.setData(toBuffer(data))
    this.#freshBytes = instance.mem.buffer.byteLength
    return instance
  }
}

function toBuffer(json: string): ArrayBuffer {
  const wellFormed = json.includes('\\u') ? json.replace(ESCAPES, (it) => (it.length === 6 ? '\\ufffd' : it)) : json
  return encoder.encode(wellFormed).buffer
}
