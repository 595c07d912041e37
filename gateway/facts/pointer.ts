import { elements, isArrayText, isObjectText, members } from '../json/text.ts'
import { foldKey } from '../json/value.ts'

/** A JSON value to look pointers up in. Each part is split once, however many pointers pass through it. */
export class PointerTree {
  readonly #json: string
  #children: Map<string, PointerTree> | undefined
  /** How many keys share each spelling, once letter case is ignored. */
  #spellings: Map<string, number> | undefined

  constructor(json: string) {
    this.#json = json
  }

  /**
   * The values that a condition on a JSON Pointer must hold for, as JSON text: an array's elements, or else the one value.
   * Undefined when the argument is absent. Empty, which fails any condition, when the way to it is mistyped or
   * spelled in another letter case: an upstream may read such a value, so it must not pass for absent.
   */
  valuesAt(pointer: string): string[] | undefined {
    let node: PointerTree = this
    for (const key of stepsOf(pointer)) {
      if (!isObjectText(node.#json) && !(isArrayText(node.#json) && /^(0|[1-9]\d*)$/.test(key))) return []
      const next = node.#split().get(key)
      if ((node.#spellings?.get(foldKey(key)) ?? 0) > (next ? 1 : 0)) return []
      if (!next) return undefined
      node = next
    }
    return isArrayText(node.#json) ? elements(node.#json) : [node.#json]
  }

  #split(): Map<string, PointerTree> {
    if (this.#children) return this.#children
    this.#children = new Map()
    this.#spellings = new Map()
    for (const [key, json] of isObjectText(this.#json) ? members(this.#json) : elements(this.#json).entries()) {
      this.#children.set(String(key), new PointerTree(json))
      if (typeof key === 'string') this.#spellings.set(foldKey(key), (this.#spellings.get(foldKey(key)) ?? 0) + 1)
    }
    return this.#children
  }
}

export function childPointer(pointer: string, key: string | number): string {
  return `${pointer}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`
}

/** RFC 6901, section 4. */
export function stepsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
}
