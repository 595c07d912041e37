// A ban on all changes beside a request for one cannot mean what it says: "Fix the typo. Don't change anything."
import { CLAUSE_BREAK } from './mood.ts'
import { ALTER, LEAD, LOOK, oneOf, opening, within } from './vocabulary.ts'

const LEADS = `(?:(?:${LEAD}|only|next|finally|afterwards|feel free to|help me|(?:ask|have|get|tell|use|launch|spawn|start) (?:\\S+ ){1,2}(?:sub-?)?agents?(?: to)?) ){0,5}`
const ANSWER =
  oneOf(`summary, report, list, overview, breakdown, plan, explanation, table, analysis, review, proposal, outline, diagram,
  recommendations?, suggestions?, findings, assessment, checklist, comparison, estimate, answer, response, map, sense, case, guess, output`)
const ASKS_FOR_CHANGE = opening(`${LEADS}${ALTER}(?= \\S|(?<= \\S{1,20})$)`)
/** Orders whose verb would pass for a change, though all that they ask for is an answer. */
const ASKS_FOR_ANSWER = new RegExp(
  `^${LEADS}(?:(?:create|generate|build|compile|write|make|format|put together|document|produce|draft)(?: me| up| out)? (?:(?:an?|the|your|some) )?(?:[\\w-]+ ){0,2}${ANSWER}(?:$| (?:of|on|about|for|with|that|as|by|here|in (?:the )?chat)\\b(?!.*\\b(?:to|in|into|as) \\S+\\.\\w))|split (?:the work|the task|this|it) (?:across|between|among)|write (?:me|back|down)|make me)`,
  'i',
)
/** An order, known by its shape: a first word and then an object. */
const ORDER =
  /^(?:(?:please|and|then|just|now|but) ){0,3}([a-z]+) (?:the|this|these|those|my|our|all|it|them|an?|every) /i
const HARMLESS = opening(
  oneOf(`${LOOK}, delegate, treat, keep, leave, use, do, does, did, is, are, was, were, has, have, can, could, would, will, should, what, whats,
    why, how, where, when, which, who, in, on, for, at, to, of, from, with, as, if, after, before, about, and, but, so, just, only, not, all, i, thanks,
    [a-z]+ing, take, get, ask, start, launch, spawn, run, open, go, prepare, produce, provide, present, return, output, pull, draft, consider, focus,
    include, cite, quote, follow, load, parse, measure, profile, reproduce, confirm, test, try, watch, query, browse, learn, judge, score, grade, print, its, here,
    need, want, over, heres, thats, theres, ignore, skip, be, maybe, then, or, because, since, end, reply, respond, design, help`),
)
/** "…, just the theme" takes back part of the ban before it. */
const CARVES_OUT =
  /^(?:(?:just|only|but|except|other than|apart from|besides) (?:the|this|that|these|those|my|our|in|\S*[./]\S+)(?: (?!plan|answer|explanation|analysis|summary|report|diff|list|facts|findings|review)|$)|just kidding)/i
const DEFERS = new RegExp(`(?:^|[,.;:—-] ?| )(?:(?:just|only|first) ${LOOK}|${LOOK}[^,.]{0,40} first)\\b`, 'i')
const LOOKS = within(`${LOOK}|analysis|why|what|how|where|which|thoughts|opinion|question`)

export interface Requests {
  /** Whether the text asks for a change: `maybe` for an order whose verb is unknown. */
  change: 'yes' | 'maybe' | 'no'
  /** It asks for something to be looked at. */
  look: boolean
  /** It asks for the looking to come first, or alone. */
  lookFirst: boolean
}

/** Takes the sentences with their restrictions cut out, and the same sentences whole. */
export function requestsIn(sentences: string[], whole: string[]): Requests {
  const clauses = sentences
    .flatMap((sentence) => sentence.split(CLAUSE_BREAK))
    .flatMap((clause) =>
      /\b(?:how|what|why|would|to) .* and /i.test(clause) && !/ and (?:then )?fix/i.test(clause)
        ? [clause]
        : clause.split(/ (?=and |then )/i),
    )
    .map((clause) => clause.replace(/[.!?]+$/, '').trim())
    .filter((clause) => !ASKS_FOR_ANSWER.test(clause))
  const unknownOrder = (clause: string): boolean => !HARMLESS.test(ORDER.exec(`${clause} `)?.[1] ?? 'look')
  const certain = clauses.some((clause) => ASKS_FOR_CHANGE.test(clause) || CARVES_OUT.test(clause))
  return {
    change: certain ? 'yes' : clauses.some(unknownOrder) ? 'maybe' : 'no',
    look: whole.some((sentence) => LOOKS.test(sentence)),
    lookFirst:
      sentences.some((sentence) => DEFERS.test(sentence)) &&
      !clauses.some((it) => /^(?:and )?then /i.test(it) && ASKS_FOR_CHANGE.test(it)),
  }
}
