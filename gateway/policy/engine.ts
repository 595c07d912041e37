import { type Host, type Instance, type Instantiated, instantiate } from './host-calls.ts'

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
  host?: (instance: Instance) => Host
}

/** One compiled Rego module. No evaluation depends on the one before it. */
export class Engine {
  readonly #options: EngineOptions
  #instance: Instantiated | undefined
  #freshBytes = 0

  constructor(options: EngineOptions) {
    this.#options = options
    this.#instance = this.#instantiate()
  }

  get entrypoints(): string[] {
    return Object.keys(this.#ready().policy.entrypoints)
  }

  /** The built-ins that the module may ask its host for. */
  get builtins(): string[] {
    return Object.keys(this.#ready().builtins)
  }

  /** Replaces a discarded instance now, so that loading the data does not count against a caller's time limit. */
  prepare(): void {
    this.#ready()
  }

  /** The entrypoint's value for an input given as JSON text, or undefined if it has none. May throw anything. */
  evaluate(entrypoint: string, input: string): unknown {
    const instance = this.#ready()
    // A throw can corrupt an instance, and a watchdog ends this function with no catch, so it is put back afterwards.
    this.#instance = undefined
    try {
      const results: { result: unknown }[] = instance.policy.evaluate(toBuffer(input), entrypoint)
      this.#keep(instance)
      return results[0]?.result
    } catch (thrown) {
      if (instance.host?.recover(thrown)) this.#keep(instance)
      throw thrown
    }
  }

  #keep(instance: Instantiated): void {
    if (instance.memory.buffer.byteLength <= this.#freshBytes + KEEP_BYTES) this.#instance = instance
  }

  #ready(): Instantiated {
    this.#instance ??= this.#instantiate()
    return this.#instance
  }

  #instantiate(): Instantiated {
    const { module, data, maxMemoryBytes, host, initialPages = 16 } = this.#options
    const instance = instantiate(
      module,
      { initial: initialPages, maximum: Math.ceil(maxMemoryBytes / PAGE_BYTES) },
      host,
    )
    instance.policy.setData(toBuffer(data))
    this.#freshBytes = instance.memory.buffer.byteLength
    return instance
  }
}

function toBuffer(json: string): ArrayBuffer {
  const wellFormed = json.includes('\\u') ? json.replace(ESCAPES, (it) => (it.length === 6 ? '\\ufffd' : it)) : json
  return encoder.encode(wellFormed).buffer
}
