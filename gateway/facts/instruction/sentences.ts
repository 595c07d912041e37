// Cuts a text into sentences, each as it was typed and in the plain English that the grammar reads.
import { glossOf } from './languages/index.ts'
import { headsSpecification } from './mood.ts'
import { ownLines } from './own-words.ts'
import { mendSpelling } from './spelling.ts'
import { NEGATION, oneOf, VERBS, whole } from './vocabulary.ts'

export interface Sentence {
  typed: string
  english: string
  /** Each word of `english` stands where its word of `typed` does. */
  aligned: boolean
}

/** Characters. A longer sentence is read in pieces, which keeps the work linear. */
const MAX_SENTENCE = 600
const BULLET = /^(?:[-*+•]|\d{1,3}[.)]|[a-z]\))(?: \[[ x]\])? /i

/** A line that the items below it complete, and the words that it lends them. */
const LIST_HEADS: [RegExp, string][] = [
  [
    whole(
      `(?:.{0,40}[ ,])?(?:${NEGATION} ${VERBS.change}|off[- ]limits)(?: .{0,30})?|(?:protected|read[- ]only) (?:files|paths)`,
    ),
    "don't touch",
  ],
  [
    whole(
      `(?:.{0,20} )?(?:only ${VERBS.change}|${VERBS.change} only)(?: (?:these|the following)(?: \\w+)?)?|files you (?:may|can) ${VERBS.change}`,
    ),
    'only edit',
  ],
  [whole(`(?:.{0,20} )?${NEGATION} run(?: .{0,30})?|forbidden commands`), "don't run"],
  [whole('(?:always )?ask (?:me )?(?:first|before)(?: you)?'), 'ask me before'],
  [
    whole(
      `(?:(?:what|things) )?(?:please )?${oneOf(`${NEGATION}, don'ts, not to, forbidden(?: actions)?, prohibited(?: actions)?, not allowed`)}(?: do)?(?: any of)?(?: this| these| the following)?`,
    ),
    "don't",
  ],
]

export function sentencesOf(text: string): Sentence[] {
  const sentences: Sentence[] = []
  let lent: string | undefined
  let specified = false
  for (const line of ownLines(text)) {
    const item = line.replace(BULLET, '').replace(/^#+ ?/, '')
    const listed = BULLET.test(line)
    if (listed && specified) continue
    specified = !listed && item.length < 100 && item.endsWith(':') && headsSpecification(item)
    const head = item.length < 100 && /^#|:$/.test(listed ? item : line) ? lentBy(item) : undefined
    if (head || !listed) lent = head
    if (head) continue
    const completed = lent && !/^(?:do ?n|never|no )/i.test(item) ? `${lent} ${item}` : item
    for (const sentence of completed.split(/(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.) |(?<=。)|(?<=[!?])(?=[^\p{ASCII}])/u))
      for (let at = 0; at < sentence.length; at += MAX_SENTENCE)
        sentences.push(read(sentence.slice(at, at + MAX_SENTENCE)))
  }
  return sentences
}

function lentBy(heading: string): string | undefined {
  const words = mendSpelling(heading.replace(/ ?:$/, ''))
  return LIST_HEADS.find(([pattern]) => pattern.test(words))?.[1]
}

function read(typed: string): Sentence {
  const gloss = glossOf(typed)
  return { typed, english: gloss ?? mendSpelling(typed), aligned: gloss === undefined }
}
