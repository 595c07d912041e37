import { LEAD, LOOK } from './vocabulary.ts'

/** Characters read from each end of a prompt. The middle of a longer one is pasted material. */
const MAX_END = 64 * 1024

const HOST_TAGS = `task-notification system-reminder subagent_notification teammate-message local-command-stdout
  local-command-stderr local-command-caveat bash-stdout bash-stderr environment_context turn_aborted`.split(/\s+/)
const OWN_TAGS =
  /^(instructions?|task|[\w-]*rules?|[\w-]*constraints?|important|critical|goal|objective|role|process|guardrails|command-args)$/
const INTRODUCES_PASTE =
  /\b(says?|said|wrote|reads|should read|below|following|pasted?|output|logs?|error|stderr|stdout|^(?:remote|fatal|expected|actual|user|assistant)(?= ?:)|to repro(?:duce)?|repro steps|message|e-?mail|ticket|comment|prompt|text|readme|translate|proofread|slack|note from|^from (?:the|our)|dice|diz|dit|sagt|schreibt|mensaje|mensagem|traduce|traduza|traduis|übersetze)\b[^.:]{0,30}:|(?:说|写着|写道|报错|翻译|日志|提示)[^。:]{0,10}:/i
const INTRODUCES_RULES =
  /\b(rules?|constraints?|instructions?|do the following|(?:not|never|don'?t|only) (?:\w+ ){1,3}(?:the following|below))\b[^.:]{0,30}:/i

/** What a program printed is short, and people go on typing after it. Somebody's message has no such end. */
const INTRODUCES_OUTPUT = /^(?:error|output|logs?|std\w+|fatal|readme(?= ?:))\b/i
/** Where the user may take over from such a paste. */
const AFTER_OUTPUT = /(?<=[.!?]) |(?:[,;]| -) (?=(?:but |and |please )?don'?t )| (?=but don'?t )/i
/** Programs print "do not", and ask for no help. */
const SPEAKS_TO_AGENT = new RegExp(
  `(?:^|[.,;!?] | (?:and|but) )(?:${LEAD} ){0,3}(?:don'?t|why|what|(?!see|check|report|read|note|search|verify)${LOOK}|fix|update)\\b`,
  'i',
)

/** Removes each closed element whose name is accepted, in one pass. */
function withoutElements(text: string, accepts: (name: string) => boolean): string {
  const unclosed = new Set<string>()
  let kept = ''
  let from = 0
  for (const { 1: name = '', index } of text.matchAll(/<([a-z][\w-]{0,40})[\s>]/g)) {
    if (index < from || !accepts(name) || unclosed.has(name) || unclosed.size > 32) continue
    const end = text.indexOf(`</${name}>`, index)
    if (end < 0) unclosed.add(name)
    else {
      kept += `${text.slice(from, index)}\n`
      from = end + name.length + 3
    }
  }
  return kept + text.slice(from)
}

/** Whether a prompt event came from the host itself, as when a background agent finishes, and not from the user. */
export function isHostNotification(prompt: string): boolean {
  const opens = (text: string): boolean => HOST_TAGS.includes(/^<([\w-]+)[\s>]/.exec(text.trimStart())?.[1] ?? '')
  if (!opens(prompt)) return false
  // A sub-agent's result can hold a closing tag, so nothing after a notification is taken for the user's words.
  const rest = withoutElements(prompt, (name) => name === 'system-reminder')
  return rest.trim() === '' || opens(rest)
}

export function normalise(text: string): string {
  return text
    .replace(/´/g, "'")
    .normalize('NFKC')
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”„«»「」『』]/g, '"')
    .replace(/[\u2010\u2011]/g, '-')
    .replace(/\r\n?/g, '\n')
    .replace(/\p{Cf}/gu, '')
}

/** Stands for a space inside a quoted name, which keeps `npm run build` one word. */
export const JOINER = '␣'
const QUOTED = /`[^`]{0,500}`|"[^"]{0,2000}"|(?<![\p{L}\d'])'(?:[^']|'(?=\w)){1,300}'(?!\w)/gu

const PLAIN_NAME = /^[\w@~./*\\=: -]{1,80}$/
/** Web frameworks put these marks in file names, as in `app/(shop)/[id]/+page.ts`. */
const MARKED_PATH = /^(?=[^/]*\/)[\p{sc=Latin}\w@~./*()[\]+$-]{1,80}$/u

/** A quoted path or command becomes one word in backticks. Other quoted text is somebody else's words. */
function asName(quoted: string): string {
  const name = quoted.slice(1, -1).trim()
  return PLAIN_NAME.test(name) || MARKED_PATH.test(name) ? `\`${name.replaceAll(' ', JOINER)}\`` : '`…`'
}

/** Emphasis goes, but the stars of `*.lock` and the underscores of `__tests__/` stay. */
function withoutEmphasis(line: string): string {
  return line
    .replace(/(?<![\w/*])(\*{1,3})(?=[^\s*./])([^*]{1,300})\1/g, '$2')
    .replace(/(?<![\w/`])(_{1,2})(?!tests__|mocks__|pycache__)([^_]{1,300})\1(?![\w/`]|\.\w)/g, '$2')
    .replace(/(?<![/*])\*{2,3}(?![/*])/g, '')
    .replace(/\p{Extended_Pictographic}|\ufe0f/gu, ' ')
}

/** The lines of a prompt, without what is quoted, pasted, code or the host's. */
export function ownLines(prompt: string): string[] {
  const ends = prompt.length > 2 * MAX_END ? `${prompt.slice(0, MAX_END)} …\n… ${prompt.slice(-MAX_END)}` : prompt
  const text = withoutElements(withoutFrontMatter(normalise(ends)), (name) => !OWN_TAGS.test(name))
  const lines: string[] = []
  let fenced = false
  let paste: 'none' | 'awaited' | 'open' = 'none'
  let output = false
  for (const spaced of text.split('\n')) {
    // A quotation that opens with a warning, as in "> **Important:** …", is the writer's own callout.
    const line = spaced.replace(/\s+/g, ' ').replace(/^> (?=\S{0,3} ?\*\*(?:important|critical|warning|note))/i, '')
    const fences = line.match(/```|~~~|"""/g)?.length ?? 0
    if (fences % 2 === 1) fenced = !fenced
    if (fenced || fences % 2 === 1 || /^ ?(>|\/\/|\/\*|<!--)/.test(line)) paste = 'none'
    else if (line.trim() === '') paste = paste === 'open' ? 'none' : paste
    else if (paste === 'awaited' || (paste === 'open' && !(output && endsOutput(line)))) paste = 'open'
    else {
      const bare = withoutEmphasis(line.replace(/\b(don|won)[`"]t/gi, "$1't").replace(QUOTED, asName))
      const { own, intro = '', pasted } = splitAtPaste(bare)
      paste = intro && !pasted ? 'awaited' : 'none'
      output = INTRODUCES_OUTPUT.test(intro)
      const after = output ? afterOutput(own, pasted) : ''
      lines.push(...[own, after].flatMap((part) => part.split(/<\/?[a-z_-]{1,20}>/)))
    }
  }
  return lines.map((line) => line.replace(/ +/g, ' ').trim()).filter(Boolean)
}

function splitAtPaste(line: string): { own: string; intro?: string; pasted: string } {
  const intro = INTRODUCES_RULES.test(line) ? null : INTRODUCES_PASTE.exec(line)
  const end = intro ? intro.index + intro[0].length : line.length
  return { own: line.slice(0, end), intro: intro?.[0], pasted: line.slice(end).trim() }
}

/** The user's own words after output on the same line: "error: ENOENT. Find out why, but don't push". */
function afterOutput(before: string, pasted: string): string {
  const requested = SPEAKS_TO_AGENT.test(before)
  const parts = pasted.split(AFTER_OUTPUT)
  // A part with a label of its own, such as "hint:", is more output.
  const first = parts.findIndex((it, at) => at > 0 && !/^\w+:/.test(it) && (requested || SPEAKS_TO_AGENT.test(it)))
  return first < 0 ? '' : splitAtPaste(parts.slice(first).join(' ')).own
}

/** Whether a line under pasted output, with no blank line between, is the user's again. */
function endsOutput(line: string): boolean {
  return /^[a-z']+ /i.test(line) && !/: /.test(line) && SPEAKS_TO_AGENT.test(line)
}

/** The settings at the top of a slash command or a skill. */
function withoutFrontMatter(text: string): string {
  const end = /^---\n[\w-]+:/.test(text) ? text.indexOf('\n---\n') : -1
  return end < 0 ? text : text.slice(end + 5)
}
