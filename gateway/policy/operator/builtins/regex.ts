import { type Matcher, RE2JS, RE2JSException } from 're2js'
import { type Builtin, fail, plainInteger, text } from './operands.ts'

const REFERENCE = /\$(?:(\$)|\{([\p{L}\p{Nd}_]+)\}|([\p{L}\p{Nd}_]+))/gu

export const regexBuiltins: Record<string, Builtin> = {
  'regex.find_n': (pattern, value, count) => {
    const limit = Number(plainInteger(count))
    const found: string[] = []
    for (const match of matches(compile(text(pattern)), text(value))) {
      if (found.length === limit) break
      found.push(match.group() ?? '')
    }
    return found
  },
  'regex.split': (pattern, value) => {
    const [regex, whole] = [compile(text(pattern)), text(value)]
    if (pattern !== '' && whole === '') return ['']
    const pieces: string[] = []
    let [from, lastStart] = [0, 0]
    for (const match of matches(regex, whole)) {
      lastStart = match.start()
      if (match.end() > 0) pieces.push(whole.slice(from, lastStart))
      from = match.end()
    }
    return lastStart === whole.length ? pieces : [...pieces, whole.slice(from)]
  },
  'regex.replace': (value, pattern, replacement) => {
    const [regex, whole, template] = [compile(text(pattern)), text(value), text(replacement)]
    let [output, from] = ['', 0]
    for (const match of matches(regex, whole)) {
      output += whole.slice(from, match.start()) + expand(template, regex, match)
      from = match.end()
    }
    return output + whole.slice(from)
  },
  'regex.template_match': (template, value, open, close) =>
    compile(patternOf(text(template), delimiter(text(open)), delimiter(text(close))))
      .matcher(text(value))
      .find(),
}

// Never cached: the time limit can stop a match half way, and leave its state unfit for the next.
function compile(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern)
  } catch (thrown) {
    if (thrown instanceof RE2JSException) fail()
    throw thrown
  }
}

/** Every match as Go finds them, which leaves out an empty one that touches the one before. */
function* matches(regex: RE2JS, value: string): Generator<Matcher> {
  const matcher = regex.matcher(value)
  for (let at = 0, lastEnd = -1; at <= value.length && matcher.find(at); ) {
    const end = matcher.end()
    const empty = matcher.start() === end
    if (!empty || end !== lastEnd) yield matcher
    lastEnd = end
    at = empty ? end + ((value.codePointAt(end) ?? 0) > 0xffff ? 2 : 1) : end
  }
}

function expand(template: string, regex: RE2JS, match: Matcher): string {
  return template.replace(REFERENCE, (_, dollar?: string, braced?: string, bare?: string) => {
    if (dollar) return dollar
    const name = braced ?? bare ?? ''
    const group = /^(0|[1-9]\d*)$/.test(name) ? Number(name) : regex.namedGroups()[name]
    return typeof group === 'number' && group <= regex.groupCount() ? (match.group(group) ?? '') : ''
  })
}

function delimiter(mark: string): string {
  return Buffer.byteLength(mark) === 1 ? mark : fail()
}

/** Text between the outermost delimiters is a pattern, and the rest is literal. */
function patternOf(template: string, open: string, close: string): string {
  let [pattern, piece, depth] = ['^', '', 0]
  for (const char of template) {
    if (char === open && depth++ === 0) {
      pattern += RE2JS.quote(piece)
      piece = ''
    } else if (char !== open && char === close && --depth <= 0) {
      if (depth < 0) fail()
      compile(`^${piece}$`)
      pattern += `(${piece})`
      piece = ''
    } else piece += char
  }
  return depth === 0 ? `${pattern}${RE2JS.quote(piece)}$` : fail()
}
