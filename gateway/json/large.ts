// Reads a large JSON text without holding the thread, and without building values that nobody asks for.
// Eight megabytes of `[{},{},…]` would take `JSON.parse` a second, and twenty times their size in memory.
import type { StructureFault } from './structure.ts'
import { readKey, textAt } from './text.ts'

export interface LargeLimits {
  maxDepth: number
  /** The objects down to this depth are near the top. */
  outerDepth: number
  /** A key counts as a value too. */
  maxValues: number
  /** In the objects near the top, whose keys the serving thread lists. */
  maxOuterKeys: number
  /** Whether a key that is given twice is a fault. Otherwise the last wins, as in `JSON.parse`. */
  unique: boolean
}

export interface LargeJson {
  /** It reads like the result of `JSON.parse`, but each large part is parsed only when it is first read. */
  value?: unknown
  fault?: StructureFault | { kind: 'too-many-values' | 'too-many-keys' }
}

/** An object or array that is open. */
interface Level {
  start: number
  isObject: boolean
  key?: string
  keys?: Set<string>
  /** The members of an object near the top. */
  members?: Map<string, Member>
}

interface Member {
  text: string
  members?: Map<string, Member>
}

type Expecting = 'value' | 'value-or-end' | 'key' | 'key-or-end' | 'colon' | 'comma-or-end' | 'nothing'

/** A part of up to this many characters is simply parsed. */
const SMALL = 8 * 1024
const TOKENS_PER_TURN = 40_000
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y

// The counts bound each step's time, and the stack that the engine keeps for it.
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these in a string
const STRING_CONTENT = /(?:[^"\\\0-\x1f]{1,4096}|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){0,256}/y

/** The members of each lazy object, so that the text of one is found without a scan. */
const outlines = new WeakMap<object, Map<string, Member>>()

/**
 * Checks the syntax (RFC 8259), calling `pause` every few milliseconds. The value is undefined for text that is not
 * JSON.
 */
export async function readLarge(json: string, limits: LargeLimits, pause: () => Promise<void>): Promise<LargeJson> {
  const levels: Level[] = []
  let expecting: Expecting = 'value'
  let top: Member | undefined
  let duplicate: StructureFault | undefined
  let values = 0
  let outlined = 0
  for (let at = 0, pauseAt = 0, tokens = 0; at < json.length; tokens++) {
    if (tokens >= TOKENS_PER_TURN || at >= pauseAt) {
      await pause()
      tokens = 0
      pauseAt = at + 100 * TOKENS_PER_TURN
    }
    const char = json.charAt(at)
    const level = levels[levels.length - 1]
    let start = at++
    let members: Member['members']
    if (char === ' ' || char === '\n' || char === '\r' || char === '\t') continue
    if (char === ':' || char === ',') {
      if (expecting !== (char === ':' ? 'colon' : 'comma-or-end')) return {}
      expecting = char === ',' && level?.isObject ? 'key' : 'value'
      continue
    }
    if (char === '}' || char === ']') {
      if (level?.isObject !== (char === '}') || !expecting.endsWith('end')) return {}
      ;({ start, members } = level)
      levels.pop()
    } else if (level && (expecting === 'key' || expecting === 'key-or-end')) {
      if (char !== '"') return {}
      at = endOfString(json, start)
      while (at < 0) at = await pause().then(() => endOfString(json, ~at - 1))
      if (at === 0) return {}
      if (level.members || limits.unique) level.key = readKey(json, start, at)
      if (limits.unique && !duplicate) duplicate = noteKey(level, levels)
      if (level.members && ++outlined > limits.maxOuterKeys) return { fault: { kind: 'too-many-keys' } }
      values++
      expecting = 'colon'
      continue
    } else {
      if (expecting !== 'value' && expecting !== 'value-or-end') return {}
      if (++values > limits.maxValues) return { fault: { kind: 'too-many-values' } }
      if (char === '{' || char === '[') {
        const isObject = char === '{'
        const outline = isObject && levels.length < limits.outerDepth && (!level || level.members !== undefined)
        levels.push({ start, isObject, key: undefined, keys: undefined, members: outline ? new Map() : undefined })
        if (levels.length > limits.maxDepth) return { fault: { kind: 'too-deep' } }
        expecting = isObject ? 'key-or-end' : 'value-or-end'
        continue
      }
      SCALAR.lastIndex = start
      if (char !== '"' && !SCALAR.test(json)) return {}
      at = char === '"' ? endOfString(json, start) : SCALAR.lastIndex
      while (at < 0) at = await pause().then(() => endOfString(json, ~at - 1))
      if (at === 0) return {}
    }
    // A value has ended.
    const parent = levels[levels.length - 1]
    if (!parent) top = { text: json.slice(start, at), members }
    parent?.members?.set(parent.key ?? '', { text: json.slice(start, at), members })
    expecting = parent ? 'comma-or-end' : 'nothing'
  }
  return top && expecting === 'nothing' ? { value: lazyValue(top), fault: duplicate } : {}
}

/** The text at a path of object keys, in a document that may have been read by `readLarge`. */
export function textIn({ text, value }: { text: string; value: unknown }, path: readonly string[]): string | undefined {
  let member: Member | undefined = { text, members: outlines.get(value as object) }
  for (const [i, key] of path.entries()) {
    if (!member?.members) return member && textAt(member.text, path.slice(i))
    member = member.members.get(key)
  }
  return member?.text
}

/**
 * The position after the string whose content starts past `before`, or 0 if it is malformed. After a long stretch it
 * returns the complement of the position to go on from.
 */
function endOfString(json: string, before: number): number {
  STRING_CONTENT.lastIndex = before + 1
  for (let steps = 0; steps < 100; steps++) {
    const from = STRING_CONTENT.lastIndex
    STRING_CONTENT.test(json)
    const at = STRING_CONTENT.lastIndex
    if (json[at] === '"') return at + 1
    if (at === from) return 0
    if (at - before > 1_000_000) break
  }
  return ~STRING_CONTENT.lastIndex
}

function noteKey(level: Level, levels: Level[]): StructureFault | undefined {
  const { key = '' } = level
  level.keys ??= new Set()
  if (level.keys.size < level.keys.add(key).size) return undefined
  return { kind: 'duplicate-key', key, path: levels.flatMap((it) => it.key ?? []) }
}

function lazyValue({ text, members }: Member): unknown {
  if (text.length <= SMALL || (text[0] !== '{' && text[0] !== '[')) return JSON.parse(text)
  if (!members) return parsedOnFirstUse(text)
  const object = {}
  outlines.set(object, members)
  for (const [key, member] of members) {
    const set = (value: unknown): void =>
      void Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true })
    const get = (): unknown => {
      const value = lazyValue(member)
      set(value)
      return value
    }
    Object.defineProperty(object, key, { get, set, enumerable: true, configurable: true })
  }
  return object
}

/** Asking for its type costs nothing, so a huge array where a name belongs is refused unparsed. */
function parsedOnFirstUse(text: string): object {
  let filled = false
  const fill = (target: object): object => {
    if (!filled) Object.defineProperties(target, Object.getOwnPropertyDescriptors(JSON.parse(text)))
    filled = true
    return target
  }
  return new Proxy(text[0] === '[' ? [] : {}, {
    // `await` asks every object for its `then`, and no JSON value has a function there.
    get: (target, key) =>
      key === 'then' && !filled && Array.isArray(target) ? undefined : Reflect.get(fill(target), key),
    set: (target, key, value) => Reflect.set(fill(target), key, value),
    has: (target, key) => Reflect.has(fill(target), key),
    ownKeys: (target) => Reflect.ownKeys(fill(target)),
    getOwnPropertyDescriptor: (target, key) => Reflect.getOwnPropertyDescriptor(fill(target), key),
  })
}
