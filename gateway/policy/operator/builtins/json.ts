import { tryParse } from '../../../json/value.ts'
import { spendOnHost } from '../budget.ts'
import { isNumber, isObjectTerm, isSet, parseTerm, printTerm, sameTerm, setTerm, sorted, type Term } from '../term.ts'
import { type Builtin, fail, items, text, unsupported, utf8 } from './operands.ts'

const member = (object: Term, key: Term): Term | undefined =>
  isObjectTerm(object) ? object.entries.find(([name]) => sameTerm(name, key))?.[1] : undefined
const defined = (term: Term | undefined): Term => (term === undefined ? fail() : term)

export function isJson(json: string): boolean {
  spendOnHost(json.length / 8)
  return tryParse(json) !== undefined
}

export function unmarshal(json: string): Term {
  return isJson(json) ? parseTerm(json) : fail()
}

/** Go sorts keys, and escapes what HTML would read. */
export function marshal(term: Term): string {
  const plain = (it: Term): Term => {
    if (Array.isArray(it) || isSet(it)) return (Array.isArray(it) ? it : sorted(it.items)).map(plain)
    if (!isObjectTerm(it)) return it
    const entries = it.entries.map(([key, value]) => [typeof key === 'string' ? key : marshal(key), plain(value)])
    return { kind: 'object', entries: entries as [Term, Term][] }
  }
  return printTerm(plain(term)).replace(
    /[<>&\u2028\u2029]/g,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** `json.filter` if it keeps what the paths name, and `json.remove` if it does not. */
export function byPaths(keep: boolean): Builtin {
  const select = (value: Term, paths: Term[][]): Term => {
    const pick = (key: Term, inner: Term): Term[] => {
      spendOnHost(paths.length)
      const below = paths.filter(([step]) => step !== undefined && sameTerm(step, key)).map((path) => path.slice(1))
      if (below.some((path) => path.length === 0)) return keep ? [inner] : []
      if (below.length === 0) return keep ? [] : [inner]
      return [select(inner, below)]
    }
    if (Array.isArray(value)) return value.flatMap((item, i) => pick(String(i), item))
    if (isSet(value)) return setTerm(value.items.flatMap((item) => pick(item, item)))
    if (!isObjectTerm(value)) return value
    return {
      kind: 'object',
      entries: value.entries.flatMap(([key, it]) => pick(key, it).map((kept): [Term, Term] => [key, kept])),
    }
  }
  return (document, paths) => select(isObjectTerm(document) ? document : fail(), items(paths).map(pathOf))
}

export const jsonBuiltins: Record<string, Builtin> = {
  'json.patch': (document, operations) =>
    defined((Array.isArray(operations) ? operations : fail()).reduce<Term | undefined>(apply, document)),
  'io.jwt.decode': (token) => decodeJwt(text(token)),
}

/** RFC 7519, section 7.2, with no check of the signature. */
function decodeJwt(token: string): Term {
  const parts = token.split('.')
  const [head, body, signature] = parts.length === 3 ? parts.map(fromBase64Url) : []
  if (!head || !body || !signature) fail()
  const object = (bytes: Buffer): Term => {
    const term = unmarshal(bytes.toString())
    return isObjectTerm(term) ? term : fail()
  }
  const header = object(head)
  if (member(header, 'enc') !== undefined) fail()
  if (member(header, 'cty') === 'JWT') return decodeJwt(utf8(body).replace(/^["']+|(?<!["'])["']+$/g, ''))
  return [header, object(body), signature.toString('hex')]
}

/** Go pads the text unless it ends in `=`, and then skips line breaks. */
function paddedBase64Url(part: string): string {
  return part.endsWith('=') ? part : part + '==='.slice(0, -Buffer.byteLength(part) & 3)
}

export function strictBase64(encoded: string, alphabet = /^[A-Za-z\d+/]*={0,2}$/): string | undefined {
  const joined = encoded.replace(/[\r\n]/g, '')
  return joined.length % 4 === 0 && alphabet.test(joined) ? joined : undefined
}

export const strictBase64Url = (part: string): string | undefined =>
  strictBase64(paddedBase64Url(part), /^[\w-]*={0,2}$/)

const fromBase64Url = (part: string): Buffer => Buffer.from(strictBase64Url(part) ?? fail(), 'base64url')

/** One operation of RFC 6902, section 4. OPA also takes a path as an array, and patches sets. */
function apply(document: Term | undefined, operation: Term): Term | undefined {
  const field = (name: string): Term => defined(member(operation, name))
  const path = pathOf(field('path'))
  const at = (steps: Term[]): Term => steps.reduce(child, defined(document))
  switch (field('op')) {
    case 'add':
      return edit(document, path, field('value'))
    case 'remove':
      return edit(document, path)
    case 'replace':
      return edit(edit(document, path), path, field('value'))
    case 'move':
      if (pathOf(field('from')).every((step, i) => i + 1 < path.length && sameTerm(step, path[i] ?? null)))
        unsupported('a move of a value into itself')
      return edit(edit(document, pathOf(field('from'))), path, at(pathOf(field('from'))))
    case 'copy':
      return edit(document, path, at(pathOf(field('from'))))
    case 'test':
      return sameTerm(at(path), field('value')) ? document : fail()
    default:
      return fail()
  }
}

function pathOf(path: Term): Term[] {
  if (Array.isArray(path)) return path
  const steps = text(path) ? text(path).replace(/^\/+/, '').split('/') : []
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
}

function indexOf(array: Term[], step: Term): number {
  const written = isNumber(step) ? step.text : text(step)
  if (written === '-') return array.length
  return /^(0|-0+|\+\d+|[1-9]\d*)$/.test(written) && Number(written) <= array.length
    ? Math.abs(Number(written))
    : fail()
}

function child(parent: Term, step: Term): Term {
  if (Array.isArray(parent)) return defined(parent[indexOf(parent, step)])
  return defined(isSet(parent) ? parent.items.find((item) => sameTerm(item, step)) : member(parent, step))
}

/** A copy with `value` added at the path, or without what is there. */
function edit(document: Term | undefined, [step, ...rest]: Term[], value?: Term): Term | undefined {
  if (value === undefined || step !== undefined) defined(document)
  if (step === undefined || document === undefined) return value
  const replaces = rest.length > 0 || value === undefined
  const old = replaces ? child(document, step) : null
  const added = [rest.length > 0 ? edit(old, rest, value) : value].filter((it) => it !== undefined)
  if (Array.isArray(document)) return document.toSpliced(indexOf(document, step), Number(replaces), ...added)
  if (isSet(document)) {
    if (!replaces && !sameTerm(step, defined(value))) fail()
    return setTerm([...document.items.filter((item) => !sameTerm(item, step)), ...added])
  }
  const kept = isObjectTerm(document) ? document.entries.filter(([key]) => !sameTerm(key, step)) : fail()
  return { kind: 'object', entries: [...kept, ...added.map((it): [Term, Term] => [step, it])] }
}
