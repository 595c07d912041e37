import { isObject, valueAt } from '../json/value.ts'
import type { Access } from '../model/grant.ts'
import { describeTool } from './tool-access.ts'

export interface AccessChange {
  tool: string
  was: Access
  now: Access
}

const MAX_TOOLS = 10_000
/** A server that shows each session other hints would otherwise fill the log. */
const REPEAT_MS = 60_000

/** The latest that an upstream has said of each of its tools, in any session. */
export class SeenTools {
  readonly #onChange: (change: AccessChange) => void
  /** A tool that leaves the list keeps its entry, so that it cannot come back changed unnoticed. */
  readonly #tools = new Map<string, { access: Access; definition?: object; reported?: Record<string, number> }>()

  #onNextList: ((items: unknown[]) => void) | undefined

  constructor(onChange: (change: AccessChange) => void) {
    this.#onChange = onChange
  }

  /** Each tool that is still listed, by name. */
  *definitions(): Iterable<[string, object]> {
    for (const [name, { definition }] of this.#tools) if (definition) yield [name, definition]
  }

  onNextList(listener: (items: unknown[]) => void): void {
    this.#onNextList = listener
  }

  /** `whole` says that this is the entire list, and `last` that no page follows it. */
  note(items: readonly unknown[], whole: boolean, last = whole): void {
    if (whole) for (const tool of this.#tools.values()) tool.definition = undefined
    for (const definition of items) {
      const name = valueAt(definition, 'name')
      if (!isObject(definition) || typeof name !== 'string') continue
      const { access } = describeTool('', name, definition.annotations)
      const tool = this.#tools.get(name) ?? { access }
      if (tool.access !== access && performance.now() > (tool.reported?.[access] ?? -Infinity) + REPEAT_MS) {
        tool.reported = { ...tool.reported, [access]: performance.now() }
        this.#onChange({ tool: name, was: tool.access, now: access })
      }
      Object.assign(tool, { access, definition })
      if (this.#tools.size < MAX_TOOLS) this.#tools.set(name, tool)
    }
    if (!last) return
    this.#onNextList?.([...this.definitions()].map(([, definition]) => definition))
    this.#onNextList = undefined
  }
}
