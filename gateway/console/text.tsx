// Text in a right-to-left script pulls its neighbours into its own order: `["א","ב"]` is drawn with ב first. These
// keep each value in its place.
import type { ComponentChildren, JSX } from 'preact'
import { plain } from './wording.ts'

const RTL = '\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc\\u{10800}-\\u{10fff}\\u{1e800}-\\u{1efff}'
const RTL_WORDS = new RegExp(`([${RTL}]+(?: [${RTL}]+)*)`, 'u')
const STARTS_RTL = new RegExp(`^\\P{L}*[${RTL}]`, 'u')
const JSON_STRING = /("[^"\\]*(?:\\.[^"\\]*)*")/

/** Wraps what a pattern's one group captures. */
function wrap(text: string, pattern: RegExp, each: (part: string) => JSX.Element): ComponentChildren {
  return text.split(pattern).map((part, i) => (i % 2 === 1 ? each(part) : part))
}

/** A line that reads from left to right, such as a message or a command, whatever it quotes. */
export function InOrder({ text }: { text: string }): JSX.Element {
  return (
    <bdi dir="ltr">
      {wrap(text, RTL_WORDS, (words) => (
        <bdi>{words}</bdi>
      ))}
    </bdi>
  )
}

/** One value, in the direction of its first letter. */
export function Value({ text }: { text: string }): JSX.Element {
  return STARTS_RTL.test(text.slice(0, 200)) ? <bdi dir="rtl">{text}</bdi> : <InOrder text={text} />
}

/** JSON, with each string in its place. */
export function JsonText({ text }: { text: string }): JSX.Element {
  return <bdi dir="ltr">{RTL_WORDS.test(text) ? wrap(text, JSON_STRING, (it) => <Value text={it} />) : text}</bdi>
}

export function AgentPath({ path, show = plain }: { path: string[]; show?(text: string): string }): JSX.Element {
  return <bdi dir="ltr">{path.flatMap((id, i) => [i > 0 && ' › ', <bdi>{show(id)}</bdi>])}</bdi>
}
