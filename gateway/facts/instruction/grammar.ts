// Finds the restrictions in one English sentence.
//
//   restriction = head list | idiom
//   head        = "don't" | "never" | "without" | "no" | "ask me before" | …
//   list        = item { ("," | "or" | "and") item } [ qualifier ]
//   item        = verb [ object ] | object | noun
//   qualifier   = "without asking" | "except" object | "if" …
import { CLAUSE_END, IDIOMS } from './idioms.ts'
import { type Form, isOrder } from './mood.ts'
import { isPath } from './places.ts'
import {
  AGENTS,
  ANY_VERB,
  CHANGES,
  CONSULT,
  DEPENDENCIES,
  FILLER,
  LEAD,
  NEGATION,
  oneOf,
  opening,
  PROGRAM,
  PULL_REQUEST,
  TAIL,
  UNLESS_AGREED,
  VERBS,
  type Verb,
  whole,
  within,
} from './vocabulary.ts'

/** One thing that the agent is told not to do, or the only thing that it may do. */
export interface Restriction {
  verb: Verb
  /** The verb as it was written. */
  said: string
  object: string
  /** With "only", every object of the list, since together they are all that may be changed. */
  only?: string[]
  /** It holds until the user agrees. */
  untilAgreed?: boolean
  /** It holds in some cases only, or is more a hint than an order. */
  hedged?: boolean
  /** What is carved out of the object. */
  except?: string
  form: Form
  /** Where its words start and end in the sentence. */
  span: [number, number]
}

/** After these "no" is an answer that lacks its comma, and the rest is an order: "no push it now". */
const NEW_ORDER = `(?:(?:commit|push|merge|deploy|install|delete|remove) (?:it|them|everything)|(?:run|use) ${PROGRAM})\\b`
const HEAD = new RegExp(
  `(?<![\\w/.\`'-])(?:(?<ask>${CONSULT}(?: first| each time| every time)?,? (?:before|prior to)(?: (?:you|u))?)|(?<soft>no need to|(?:you )?don't (?:need|have) to)|(?<not>${NEGATION}),?|(?<without>without)|(?<no>no(?! ${NEW_ORDER})|zero|skip(?: the)?)):? `,
  'gi',
)
/** Negations that are read in one sentence. */
const MAX_HEADS = 16
const LIST_END =
  /[;—–|]|(?<!\/)\(|(?<!\/\([\w.-]{1,60})\)|:(?= |$)|[.!?]+(?=[ )]|$)|\.{2,}(?!\/)| --? |,? (?:(?:and|or) )?(?:but(?! (?:the |this |that )?\S*[./`]\S)|so(?! (?:much|many|often|fast|\w+ly)\b)|(?<=and )without|because|cause|since|as (?:i|it|they|we)|then|just(?! yet)|only|instead|don't|do not|never|no(?! matter)|i'll|i will|(?<=, |and )(?:i|we)|(?<!until |till |til |unless |before |if |when |after |once )(?:i|we)(?:'m|'ll| will| want| just| only| need| am)|it's|(?<!and )its|they're|(?<=, )that's|let me|tell me|show me|give me) /i
const AGREED = new RegExp(`,? ?(?<!\\w)${UNLESS_AGREED}(?!\\w)`, 'i')
const EXCEPTION =
  /,? (?:else )?(?:that(?:'s| is)n?'?t? (?:not )?(?:in|under)|outside(?: of)?|except(?: for)?|other than|apart from|besides|beyond|aside from|but|not (?:in|under)) /i
const CONDITION = /,? (?:if|when|whenever|unless|until|till|before|after|without|while|(?<!, )where) /i
const TAILS = new RegExp(`(?:(?:^|,? )${TAIL}){1,4}$`, 'i')
const FILLERS = new RegExp(`^(?:${FILLER},? ){0,4}`, 'i')
const SEPARATOR = /(,? (?:and\/or|or|nor|and) |, ?| \/ )/i
const SLASHED_VERBS =
  /\b(commit|push|edit|modify|create|delete|change|add|write|install|merge|stage)(s|es|ing)?\/(?=(?:commit|push|edit|modify|create|delete|change|remove|write|install|merge|deploy|update|pr)(?:s|es|ing)?\b(?!\.\w))/gi
const VERB_PATTERNS = (Object.keys(VERBS) as Verb[])
  // "git push" and "force push" are tried before the words that they begin with.
  .sort((a, b) => Number(b === 'git') - Number(a === 'git'))
  .map((verb): [Verb, RegExp] => [verb, opening(VERBS[verb])])

/** With another noun after it a name is only half of one: "no PR template", "no eslint errors". */
const ENDS_NOUN = '(?=$| (?:on|in|against|for|to|with|from|commands?|calls?|operations?|stuff)\\b)'
const SUBCOMMAND = `(?:--?\\w+|${ANY_VERB}|${oneOf('reset, checkout, switch, clean, pull, compose, up, down, destroy, migrate, exec, system, db, test, pr')})`

/** Nouns that stand for an action after "no", and the words that they stand for. */
const NOUNS: [RegExp, string][] = [
  [opening(`(?:any |each |every )?${CHANGES}(?= (?:to|in|on|of|inside|under) |$)`), 'make $&'],
  [
    opening(
      `${DEPENDENCIES}|(?:any )?(?:new|extra|additional|more) (?:\\w+ )?files?|${PULL_REQUEST}${ENDS_NOUN}|(?:any|new|each|every) commits?`,
    ),
    'add $&',
  ],
  [opening('(?:new )?file creation'), 'add new files'],
  [opening('(?:any )?(?:file )?(?:deletions?|deletes|removals?)'), 'delete'],
  [opening('(?:new |package |dependency )(?:installs?|installations?)|installations?'), 'install'],
  [opening('deploys|deployments?'), 'deploy'],
  [
    opening(
      `${AGENTS}|(?!make|go|git (?:commit|push)|\\w+ (?:install|add))${PROGRAM}(?:${ENDS_NOUN}|(?= ${SUBCOMMAND}\\b))`,
    ),
    'run $&',
  ],
  // "No `any`" is about code, so a quoted name counts as it does after "use".
  [opening('`[^`]+`'), 'use $&'],
]
const WHOLE_OBJECT = whole(oneOf('anything, any ?thing, (?:any )?files?, it, them, this, yet'))
/** It makes "no push should fail" a statement. */
const FINITE_VERB = within(
  'should|must|will|can|is|are|was|were|has|have|happens?|needed|required|found|gets?|exists?|appears?',
)
const SECOND_HALF = opening('forget|re-?(?:create|add|insert)')
const PART_NAME = /^(?:(?:the|my|our|any|its|their) (?:[\w-]+ )?)?[\w-]+(?: (?:folder|dir|directory|files?))?$/i

export function restrictionsIn(sentence: string): Restriction[] {
  const found: Restriction[] = []
  for (const head of [...sentence.matchAll(HEAD)].slice(0, MAX_HEADS)) {
    const { ask, soft, not, without, no } = head.groups ?? {}
    const imperative = /^(?:do not|don't|i|you|u|under)\b/i.test(not ?? '')
    const form = without ? 'adjunct' : no ? 'verbless' : imperative ? 'imperative' : 'opener'
    const start = head.index + head[0].length
    const { items, length } = listAt(sentence.slice(start), form, /^(?:stop|skip)/i.test(head[0]))
    if (items.length === 0 || !isOrder(sentence.slice(0, head.index), form, sentence)) continue
    const span: [number, number] = [head.index, start + length]
    for (const item of items)
      found.push({ ...item, form, span, untilAgreed: item.untilAgreed || !!ask, hedged: item.hedged || !!soft })
  }
  for (const { cue, pattern, means, form, endsClause, only, ...flags } of IDIOMS)
    for (const match of cue.test(sentence) ? sentence.matchAll(pattern) : []) {
      if (endsClause && !CLAUSE_END.test(sentence.slice(match.index + match[0].length))) continue
      const before = sentence.slice(0, match.index)
      // A label such as "read-only mode" is a limit only where it stands alone.
      if (!isOrder(before, form, sentence) || (form === 'verbless' && !isOrder(before, 'opener', sentence))) continue
      const { items } = listAt(means.replace(/\$(\d)/g, (_, n) => match[Number(n)] ?? '').trim(), 'imperative')
      const span: [number, number] = [match.index, match.index + match[0].length]
      const objects = only ? items.map((item) => item.object).filter(Boolean) : undefined
      for (const item of only ? items.slice(0, 1) : items) found.push({ ...item, ...flags, only: objects, form, span })
    }
  return found.sort((a, b) => a.span[0] - b.span[0])
}

type Item = Omit<Restriction, 'form' | 'span'>

/**
 * Reads the list that follows a head. After "stop" or "skip", which `weakHead` marks, most words are about one step of
 * the work, so only a verb in -ing, a commit, a push or an install counts.
 */
function listAt(text: string, form: Form, weakHead = false): { items: Item[]; length: number } {
  let list = cut(text.replace(/^(touch|edit|modify|change|run): (?!why|what|how|where|just)/i, '$1  '), LIST_END)[0]
  const length = list.length
  const [beforeAgreed, agreed] = cut(list, AGREED)
  const [beforeException, except] = cut(withoutTail(beforeAgreed), EXCEPTION)
  const [bare, condition] = cut(beforeException, CONDITION)
  list = bare.replace(SLASHED_VERBS, '$1 or ').replace(SLASHED_VERBS, '$1 or ').replace(/ +/g, ' ')
  const { items, complete } = itemsOf(list, form)
  // A qualifier after the end of the list belongs to another clause.
  const qualifiers = complete && {
    untilAgreed: agreed !== undefined,
    except: except && withoutTail(except),
    hedged: condition !== undefined,
  }
  const kept = weakHead
    ? items.filter((it) => /ing$|^(?:commit|push|install)/i.test(it.said) && !/things|stuff/i.test(it.object))
    : items
  return {
    items: kept.map((item) => ({ ...item, ...qualifiers })),
    length: complete ? length : Math.min(length, cut(text, /, /)[0].length),
  }
}

function itemsOf(list: string, form: Form): { items: Item[]; complete: boolean } {
  const pieces = list.split(SEPARATOR)
  const lastOr = pieces.findLastIndex((piece, at) => at % 2 === 1 && /or /i.test(piece))
  const items: Item[] = []
  let complete = true
  for (let at = 0; at < pieces.length && complete; at += 2) {
    const piece = withoutTail((pieces[at] ?? '').trim().replace(FILLERS, ''))
    const previous = items.at(-1)
    if (previous && piece === '') continue
    const item = itemOf(piece, previous, form)
    // After a comma or "and", a verb with an object of its own may be a new order: "don't push, fix the test".
    const bareVerb =
      item?.said !== previous?.said &&
      (item?.object === '' || (previous?.object === '' && WHOLE_OBJECT.test(item?.object ?? '')))
    const name =
      item?.said === previous?.said &&
      (isPath(item?.object ?? '') || (PART_NAME.test(piece) && /and/.test(pieces[at - 1] ?? '')))
    const turnsRound = pieces.length === 3 && lastOr < 0 && isInstead(previous, pieces[1] ?? '', item, form)
    const listed = at === 0 || at <= lastOr + 1 || ((bareVerb || name) && !turnsRound)
    // "Don't delete and recreate it" bans the pair, and neither half.
    if (at === 2 && previous?.object === '' && pieces[1] === ' and ' && SECOND_HALF.test(piece))
      return { items: [], complete: false }
    if (form === 'verbless' && FINITE_VERB.test(piece)) complete = false
    else if (item && listed) items.push(item)
    else if (at === 0 || !listed) complete = false
  }
  // Verbs with no object share the next one: "don't edit or delete the tests".
  for (let at = items.length - 2; at >= 0; at--) {
    const [item, next] = [items[at], items[at + 1]]
    if (item?.object === '' && next && sharesObject(item.verb, next)) item.object = next.object
  }
  return { items, complete }
}

/** Whether the second of two verbs is what to do instead: "don't rebase, merge", "don't touch docs/ and commit". */
function isInstead(first: Item | undefined, separator: string, second: Item | undefined, form: Form): boolean {
  if (!first || !second || first.said === second.said) return false
  if (first.verb === 'push' && second.verb === 'commit') return true
  if (form === 'verbless' || second.object !== '' || /ing$/i.test(second.said)) return false
  if (first.verb === 'commit' && second.verb === 'push') return false
  return separator.includes(',') || (separator.includes('and') && first.object !== '')
}

function sharesObject(verb: Verb, next: Item): boolean {
  const versioning = (it: Verb): boolean => it === 'commit' || it === 'push'
  if (versioning(verb) || versioning(next.verb))
    return versioning(verb) && versioning(next.verb) && !/^to /i.test(next.object)
  return next.verb !== 'run' && !within(PULL_REQUEST).test(next.object)
}

function itemOf(piece: string, previous: Item | undefined, form: Form): Item | undefined {
  const isVerb = VERB_PATTERNS.some(([, pattern]) => pattern.test(piece))
  const takesNoun = form === 'verbless' || (!isVerb && !previous?.object)
  const noun = takesNoun ? NOUNS.find(([pattern]) => pattern.test(piece)) : undefined
  const phrase = noun ? piece.replace(noun[0], noun[1]) : piece
  // In "don't run `make` or git push" both are commands, and in "the tests or code" both are things.
  const continues = previous?.object && /^(?:code|updates?|patch|release|build|call|use|run)$/i.test(piece)
  for (const [verb, pattern] of continues ? [] : VERB_PATTERNS) {
    const said = pattern.exec(phrase)?.[0]
    // "Commits" is a noun, so what follows it is no object: "skip commits that are empty".
    if (said && /^(?:commit|pushe|install)s th/i.test(phrase)) return undefined
    if (said) return { verb, said, object: phrase.slice(said.length).trim() }
  }
  return previous?.object ? { ...previous, object: piece } : undefined
}

const LEADS_ON = new RegExp(`(?:,? ${LEAD})$`, 'i')

function withoutTail(text: string): string {
  const bare = text.replace(/[ ,]+$/, '').replace(TAILS, '')
  return /(?:and|but|also)$/i.test(bare) ? bare.replace(LEADS_ON, '') : bare
}

function cut(text: string, at: RegExp): [string, string?] {
  const match = at.exec(text)
  return match ? [text.slice(0, match.index), text.slice(match.index + match[0].length)] : [text]
}
