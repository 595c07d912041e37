// A resource's name is decoded before a policy sees it. A rule that was written with escapes would then never match,
// so a policy whose own URIs have escapes is given the name with those.
import { normaliseUri } from '../../facts/uri.ts'
import { replaceAt, textAt } from '../../json/text.ts'
import type { Contents } from './bundle/contents.ts'
import { refuse } from './refusal.ts'

// A string of the module, which stands between two NULs, or of its data, that has a path in it.
const PATH = /(?<=[\0"])[\w+.:^-]*\/[^\p{Cc}"\ufffd]{1,2000}(?=[\0"])/gu
const BEYOND_ASCII = /\P{ASCII}/u

/** The function that rewrites an input for this policy, if it needs one. */
export function respellerFor({ wasm, data }: Contents): ((input: string) => string) | undefined {
  const text = Buffer.from(wasm).toString() + data
  // A module that reads a field holds its name.
  if (!text.includes('\0resource\0')) return undefined
  const paths = text.match(PATH) ?? []
  const escapes = new Set(paths.flatMap((path) => path.match(/%[c-f][\da-f](?:%[89ab][\da-f])+|%[2-7][\dA-F]/gi) ?? []))
  const escaped = new Set(
    [...escapes].map((it) => normaliseUri(`/${it}`).uri.slice(1)).filter((it) => /^[^%\w.~-]/.test(it)),
  )
  if (escaped.size === 0) return undefined
  const all = [...escaped].some((it) => BEYOND_ASCII.test(it))
  const isEscaped = (char: string): boolean => escaped.has(char) || (all && BEYOND_ASCII.test(char))
  const pathOf = (uri: string): string => /^[\w+.-]+:\/\/[^/?#]*([^?#]*)/.exec(uri)?.[1] ?? ''
  const plain = paths.find((it) => [...pathOf(it)].some((char) => isEscaped(char) && BEYOND_ASCII.test(char)))
  if (plain) refuse(`It writes some URIs with escapes, and ${plain} without. Write them all without, as that one is.`)

  const percent = (char: string): string => Buffer.from(char).toString('hex').toUpperCase().replace(/../g, '%$&')
  return (input) => {
    const written = textAt(input, ['resource', 'uri'])
    if (written === undefined) return input
    const [, head, rest = ''] = /^([^:/]*:(?:\/\/[^/?#]*)?)?(.*)$/s.exec(String(JSON.parse(written))) ?? []
    const uri = (head ?? '') + rest.replace(/./gsu, (char) => (isEscaped(char) ? percent(char) : char))
    return replaceAt(input, ['resource', 'uri'], JSON.stringify(uri))
  }
}
