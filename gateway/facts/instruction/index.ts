import type { ReadingOptions, StatedLimit } from './limit.ts'
import { isHostNotification, normalise, ownWords } from './own-words.ts'
import {
  ASKS_FOR_ANSWER,
  ASKS_FOR_CHANGE,
  ASKS_TO_LOOK,
  BAN,
  CONDITION,
  HARMLESS_OPENER,
  MENTIONS_LIMIT,
  ORDER,
  QUALIFIES,
  REPORTED,
  TAKES_BACK,
  TERSE_BAN,
} from './phrases.ts'

export * from './limit.ts'
export { isHostNotification }

/** Every limit that a prompt, a slash command, a skill or a memory file states in its writer's own words. */
export function readLimits(text: string, options: ReadingOptions = {}): StatedLimit[] {
  const words = findReadOnlyLimit(text, options.readOnlyPhrases)?.phrase
  return words
    ? [{ kind: 'read-only', words, summary: 'read-only', handling: 'enforce', grant: { access: 'read' } }]
    : []
}

/** No ban is longer, and patterns see no more of a clause, which keeps the work linear. */
const MAX_CLAUSE = 200

interface Sentence {
  clauses: string[]
  question: boolean
}

function sentencesOf(text: string): Sentence[] {
  return text.split(/(?<=[.!?]) |\n/).map((sentence) => ({
    question: /\? ?$/.test(sentence),
    clauses: sentence
      // A list of verbs is one clause: "do not create, edit, or delete anything".
      .replace(/\b(create|modify|edit|change|write|delete|touch|commit|move),(?= )/g, '$1')
      .split(
        /[,:()[\]—–]|;(?!t)| --? | (?=but |so do|then |without |just )|(?<!\b(?:create|modify|edit|change|delete)) (?=and )/,
      )
      .map((clause) => clause.slice(0, MAX_CLAUSE).replace(/^[\s•+-]+|[\s.!?]+$/g, ''))
      .filter(Boolean),
  }))
}

function banIn({ clauses, question }: Sentence, asksToLook: boolean): string | undefined {
  const asksAbout = question && !/^(can|could|would|will) you\b/.test(clauses[0] ?? '')
  // In a question, only an order that comes first counts: "don't touch anything, why is CI red?"
  for (const [at, clause] of (asksAbout ? clauses.slice(0, -1).slice(0, 1) : clauses).entries()) {
    const terse = asksToLook && (at === 0 || (at === 1 && ASKS_TO_LOOK.test(clauses[0] ?? '')))
    const phrase = BAN.exec(clause)?.[1] ?? (terse ? TERSE_BAN.exec(clause)?.[1] : undefined)
    // "… without changing anything" limits a request to look, but also ends many a bug report.
    const meant = phrase && (!phrase.startsWith('without') || (asksToLook && !asksAbout))
    if (meant && !TAKES_BACK.test(clauses[at + 1] ?? '')) return phrase
    if (CONDITION.test(clause) || REPORTED.test(clause)) return undefined
  }
  return undefined
}

function undoesBan(clause: string): boolean {
  if (QUALIFIES.test(clause)) return true
  if (ASKS_FOR_ANSWER.test(clause)) return false
  const opener = ORDER.exec(`${clause} `)?.[1]
  const mayChange = ASKS_FOR_CHANGE.test(clause) || (opener !== undefined && !HARMLESS_OPENER.test(opener))
  return mayChange && !BAN.test(clause)
}

/**
 * Finds a clear ban on changing anything, for the whole task, in the user's own words. In doubt it finds none.
 * The operator's `extraPhrases` count wherever they stand as whole words outside quoted text. The phrase is in lower case.
 */
export function findReadOnlyLimit(
  prompt: string,
  extraPhrases: readonly string[] = [],
): { phrase: string } | undefined {
  if (isHostNotification(prompt)) return undefined
  const text = ownWords(prompt)
  const extra = extraPhrases.find((phrase) => holdsPhrase(text, phrase))
  if (extra) return { phrase: extra.toLowerCase() }
  const sentences = sentencesOf(text)
  const clauses = sentences.flatMap((sentence) => sentence.clauses)
  if (clauses.some(undoesBan)) return undefined
  const asksToLook = ASKS_TO_LOOK.test(text)
  for (const sentence of sentences) {
    const phrase = banIn(sentence, asksToLook)
    if (phrase) return { phrase }
  }
  return undefined
}

function holdsPhrase(text: string, phrase: string): boolean {
  const words = normalise(phrase).trim().split(/\s+/)
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('\\s')
  return pattern !== '' && new RegExp(`(?<![a-z0-9])${pattern}(?![a-z0-9])`).test(text)
}

/** Whether a delegation prompt passes a read-only limit on. More lenient than `findReadOnlyLimit`: a relayed ban counts. */
export function keepsReadOnlyLimit(delegationPrompt: string): boolean {
  const sentences = sentencesOf(ownWords(delegationPrompt.replace(/["“”]|(?<=said|says|wrote):/g, ', ')))
  const clauses = sentences.flatMap((sentence) => sentence.clauses)
  return clauses.some(
    (clause, at) => (BAN.test(clause) || MENTIONS_LIMIT.test(clause)) && !QUALIFIES.test(clauses[at + 1] ?? ''),
  )
}
