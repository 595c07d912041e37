// Reads the limits that a person states in plain words. docs/reading-limits.md lists what is read.
//
//   text → own words → sentences (glossed into English) → restrictions (grammar.ts) → meanings → limits

import type { ReadingOptions, StatedLimit } from '../../model/stated-limit.ts'
import { type Restriction, restrictionsIn } from './grammar.ts'
import { asked, type Meaning, meaningOf, passedOn, readOnly } from './meaning.ts'
import { isHostNotification, JOINER, normalise, ownLines } from './own-words.ts'
import { isPath } from './places.ts'
import { type Requests, requestsIn } from './requests.ts'
import { type Sentence, sentencesOf } from './sentences.ts'

export * from '../../model/stated-limit.ts'
export { isHostNotification }

/** Characters of the user's words that a limit quotes. */
const MAX_WORDS = 200
/** Restrictions that are read from one text. Each may ask the disk, and becomes a narrowing that every call reads. */
const MAX_RESTRICTIONS = 200
/** Paths that "anything else" may be measured against. With more, the text is not about a few files. */
const MAX_NAMED_PATHS = 5
/** Sentences before a bare "no dependencies" in which the request that it limits is looked for. */
const NEAR = 12

/** Every limit that a prompt, a slash command, a skill or a memory file states in its writer's own words. */
export function readLimits(text: string, options: ReadingOptions = {}): StatedLimit[] {
  if (isHostNotification(text)) return []
  let count = 0
  const parsed = sentencesOf(text).map((sentence) => {
    const found = count < MAX_RESTRICTIONS ? restrictionsIn(sentence.english) : []
    count += found.length
    return { sentence, found }
  })
  const stated = parsed.flatMap(({ sentence, found }, at) =>
    found.map((restriction) => ({ sentence, restriction, at })),
  )
  const limits = operatorsLimits(text, options.readOnlyPhrases ?? [])
  if (stated.length === 0) return limits

  const rest = parsed.map(({ sentence, found }) => without(sentence.english, found))
  const requests = requestsIn(
    rest,
    parsed.map(({ sentence }) => sentence.english),
  )
  const named = pathsIn(rest)
  const context = { ...options, named: () => (named.length > MAX_NAMED_PATHS ? [] : named) }
  for (const { sentence, restriction, at } of stated) {
    const plain = meaningOf(restriction, context)
    if (plain && isLabel(plain, restriction, rest, at)) continue
    const meaning =
      plain?.kind === 'read-only' && plain.grant ? besideRequests(plain, restriction, requests, sentence) : plain
    if (meaning) limits.push({ ...meaning, words: wordsOf(sentence, restriction) })
  }
  return merged(limits)
}

/** Whether the words are printed on a thing, and order nobody: a generated file's header, or a library's list of features. */
function isLabel({ kind }: Meaning, { form, object }: Restriction, rest: string[], at: number): boolean {
  if (kind === 'read-only') return object === '' && /generated\b/i.test(rest.slice(Math.max(0, at - 1), at + 1).join())
  if (kind !== 'no-install' || form !== 'verbless' || rest.length <= 2) return false
  if (!/^(?:any |external |runtime )*dep/i.test(object)) return false
  const near = rest.slice(Math.max(0, at - NEAR), at + 2)
  return requestsIn(near, near).change !== 'yes'
}

/** What becomes of a ban on all changes, given what else the text asks for. Undefined when it was no ban. */
function besideRequests(
  ban: Meaning,
  { form, object, verb }: Restriction,
  requests: Requests,
  { english }: Sentence,
): Meaning | undefined {
  // Away from a request to look, "no changes" and "without changing anything" mostly describe something.
  const terse =
    form === 'adjunct' ||
    (form === 'verbless' &&
      object !== 'anything' &&
      !/please|allowed|permitted|yet|for now|strictly|^read.?only:/i.test(english))
  if (terse && (!requests.look || requests.change === 'yes')) return undefined
  if (requests.change === 'yes') {
    if (requests.lookFirst && /\b(?:yet|for now|first)\b/i.test(english)) return ban
    return verb === 'work' ? undefined : passedOn(ban)
  }
  return requests.change === 'maybe' ? asked(ban) : ban
}

/** The sentence with a comma in the place of each restriction. */
function without(sentence: string, restrictions: Restriction[]): string {
  return restrictions
    .reduce(
      (text, { span: [start, end] }) => text.slice(0, start) + ','.padEnd(end - start) + text.slice(end),
      sentence,
    )
    .replace(/ +/g, ' ')
}

function pathsIn(sentences: string[]): string[] {
  const words = sentences
    .flatMap((sentence) => sentence.split(' '))
    .map((word) => word.replace(/^\(|[,.;:!?)]{1,3}$/g, ''))
  return [...new Set(words.filter((word) => /[./]/.test(word) && isPath(word)))]
}

/** The words that state a restriction, as the user typed them. A translated sentence is quoted whole. */
function wordsOf({ typed, english, aligned }: Sentence, { span }: Restriction): string {
  const [from, to] = span.map((at) => english.slice(0, at).split(' ').length)
  const words = aligned
    ? typed
        .split(' ')
        .slice((from ?? 1) - 1, to)
        .join(' ')
    : typed
  return words
    .replaceAll(JOINER, ' ')
    .replace(/^[( ]+|[,.;:!)。 ]+$/g, '')
    .slice(0, MAX_WORDS)
    .toWellFormed()
}

/** The operator's phrases count wherever they stand as whole words outside quoted text, whatever else is asked. */
function operatorsLimits(text: string, phrases: readonly string[]): StatedLimit[] {
  if (phrases.length === 0) return []
  const own = ownLines(text)
    .join('\n')
    .replace(/`[^`]*`/g, '…')
  for (const phrase of phrases) {
    const pattern = normalise(phrase)
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
      .replace(/\s+/g, '\\s')
    const words = pattern && new RegExp(`(?<![a-z0-9])${pattern}(?![a-z0-9])`, 'i').exec(own)?.[0]
    if (words) return [{ ...readOnly(), words }]
  }
  return []
}

const STRENGTH = ['pass-on', 'ask', 'enforce']

/** Each limit once, at its strongest. Places that may be changed add up, since apart they would exclude each other. */
function merged(limits: StatedLimit[]): StatedLimit[] {
  const kept = new Map<string, StatedLimit>()
  // "Don't change anything; wait for my approval" is one limit, and approving must be enough to go on.
  const waits = limits.some((it) => it.kind === 'ask-first' && it.grant)
  const outright = limits.some((it) => it.kind === 'read-only' && it.handling === 'enforce')
  for (const limit of limits) {
    if (
      outright &&
      limit.kind === 'no-delete' &&
      limits.some((it) => it.kind === 'read-only' && it.words === limit.words)
    )
      continue
    if (waits && !outright && limit.kind === 'read-only') continue
    const key = limit.kind === 'only-path' && limit.grant ? limit.kind : limit.summary
    const known = kept.get(key)
    if (known && key === 'only-path') kept.set(key, bothPlaces(known, limit))
    else if (!known || STRENGTH.indexOf(limit.handling) > STRENGTH.indexOf(known.handling)) kept.set(key, limit)
  }
  return [...kept.values()]
}

function bothPlaces(a: StatedLimit, b: StatedLimit): StatedLimit {
  const paths = [...new Set([a, b].flatMap((it) => it.paths ?? []))]
  const write_paths = [...new Set([a, b].flatMap((it) => it.grant?.write_paths ?? []))]
  const handling = a.handling === b.handling ? a.handling : 'ask'
  return { ...a, paths, handling, grant: { write_paths }, summary: `changes only in ${paths.join(' and ')}` }
}

/** A clear ban on changing anything, for the whole task. The phrase is in lower case. */
export function findReadOnlyLimit(
  prompt: string,
  readOnlyPhrases: readonly string[] = [],
): { phrase: string } | undefined {
  const ban = readLimits(prompt, { readOnlyPhrases }).find((it) => it.kind === 'read-only' && it.handling === 'enforce')
  return ban && { phrase: ban.words.toLowerCase() }
}

/** The limits that a delegation prompt passes on. It is more lenient than `readLimits`: a relayed limit counts. */
export function relayedLimits(delegationPrompt: string, options: ReadingOptions = {}): StatedLimit[] {
  const direct = delegationPrompt
    .replace(/\b(?:said|says|wrote|asked)(?: that)?:? ?["“]?|["“”]/g, '. ')
    .replace(/\bnot to\b/g, "don't")
  return sentencesOf(direct).flatMap(({ english }) =>
    restrictionsIn(english).flatMap((restriction) => {
      const meaning =
        restriction.except && restriction.verb !== 'change'
          ? undefined
          : meaningOf(restriction, { ...options, named: () => [] })
      return meaning ? [{ ...meaning, words: english.slice(...restriction.span) }] : []
    }),
  )
}
