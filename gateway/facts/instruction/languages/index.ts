import { CHINESE } from './chinese.ts'
import { GERMAN } from './german.ts'
import { JAPANESE } from './japanese.ts'
import type { Language } from './language.ts'
import { FRENCH, PORTUGUESE, SPANISH } from './romance.ts'

interface Glosser extends Language {
  /** Matches any word of the language, in the group whose place is that of its gloss. */
  pattern: RegExp
}

const groupsOf = ({ words }: Language): string => words.map(([, pattern]) => `(${pattern})`).join('|')

/** A word inside a path or backticks is a name, and keeps its spelling. */
const SPACED = [SPANISH, PORTUGUESE, FRENCH, GERMAN].map((language) => ({
  ...language,
  pattern: new RegExp(`(?<![\\w/.\`␣@-])(?:${groupsOf(language)})(?:(?<=')|(?![\\w/\`␣'-]|\\.\\w))`, 'gi'),
}))
const unspaced = (language: Language): Glosser => ({ ...language, pattern: new RegExp(groupsOf(language), 'g') })
const [HAN, KANA] = [unspaced(CHINESE), unspaced(JAPANESE)]

/** Words that are common in English and in none of the other languages. */
const ENGLISH =
  /\b(?:the|and|don'?t|not|to|is|it|this|that|with|without|you|of|for|but|just|only|any|anything|please|never|my|new|what|why)\b/gi
/** Words that English shares with another language, which so say nothing of which is meant. */
const SHARED =
  /^(?:no|an?|as|do|so|e|o|am|die|was|change|changes|uses|modifications?|migration|describe|resume|execute|agents|pas|im|in)$/i

/** A sentence in English words and order, or undefined if it is English already or in no language that is known. */
export function glossOf(sentence: string): string | undefined {
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(sentence)) return gloss(sentence.replace(/、/g, ','), KANA)
  if (/\p{sc=Han}/u.test(sentence)) return gloss(sentence.replace(/(?<=\p{sc=Han}) (?=\p{sc=Han})/gu, ','), HAN)
  const plain = sentence.replace(/\S+/g, (word) => (/\/|\.\w/.test(word) ? word : withoutAccents(word)))
  let best: Glosser | undefined
  let most = plain.match(ENGLISH)?.length ?? 0
  for (const language of SPACED) {
    const count =
      plain
        .match(language.pattern)
        ?.filter((word) => !SHARED.test(word))
        .join(' ')
        .match(/\S+/g)?.length ?? 0
    if (count > most) [best, most] = [language, count]
  }
  return best && gloss(best.innerComma ? plain.replace(best.innerComma, ' ') : plain, best)
}

/** A final é stays, since it alone tells the past ("no cambié") from an order ("no cambie"). */
function withoutAccents(word: string): string {
  return word
    .normalize('NFD')
    .replace(/(?<=[a-z]{4})e\u0301(?![a-z])/gi, 'é')
    .replace(/[\p{M}¿¡]/gu, '')
}

function gloss(sentence: string, { words, pattern, order }: Glosser): string {
  const clausesOf = (text: string): string[] =>
    text.split(/[,;()。]|:(?!\w)|[.!?]+$| [-—–] | (?=but |and (?:don't|no|not|nothing) )/)
  const glossOfMatch = (...groups: unknown[]): string =>
    ` ${words[groups.findIndex((it, at) => at > 0 && it !== undefined) - 1]?.[0]} `
  const tidy = (text: string): string => text.replace(/ +/g, ' ').trim()
  const clauses = clausesOf(sentence)
    .flatMap((clause) => clausesOf(tidy(clause.trim().replace(pattern, glossOfMatch))))
    .map((clause) => order.reduce((text, [from, to]) => tidy(text.replace(from, to)), tidy(clause)))
  return clauses.filter(Boolean).join(', ') + (sentence.endsWith('?') ? '?' : '')
}
