// Tells an order to the agent from the same words in a description, a report, a question or a specification.
import { ALTER, LEAD, LOOK, oneOf, opening, PROGRAM, VERBS, whole, within } from './vocabulary.ts'

/** Where a clause ends. A comma or a colon inside a word, as in `db:migrate`, does not count. */
export const CLAUSE_BREAK = /[,;:](?= |$)|,(?=[a-z])|[()[\]—–|]| --? | ?-> |\.{2,}(?!\/)| (?=but )/i

const ONLY_LEAD = whole(`(?:${LEAD}(?: |$)){0,6}`)
const ORDER_VERB = `(?:${LOOK}|${ALTER}|${VERBS.run}|${VERBS.change}|do|try|go|get|take|keep|leave|help|have|ask|prepare|continue|work|test|draft|start|handle|sort|stay)`
const ORDERS = opening(`(?:${LEAD} ){0,6}${ORDER_VERB}`)
/** An order with a verb that is not listed: a first word and then an object. */
const ORDER_SHAPE =
  /^(?:please )?(?!(?:is|are|was|were|all|in|on|for|at|to|of|from|with|as|if|when|why|and|but|so|did|has|have|since|after|before|fyi|hmm+|also|now|maybe|\w+ly|\w+(?:ed|ing|[^s]s)) )[a-z]{3,}(?= (?:the|this|these|my|our|all|it|them|up) )/i
/** These open a clause about something other than the agent. */
const SUBORDINATES = within(
  oneOf(`that(?! (?:bug|file|one|test|function|error)s?\\b)(?= ), which, who, why, whether, so, because, where, when, if, how, they, we, i, he, she, people, users,
    ensure, make sure, to(?= (?:never|not|only|avoid|ask)), should, must, can, will, lets?, allows?, able`),
)
const HAS_SUBJECT = within(
  oneOf(
    `(?:it|they|that|which|he|she|this|(?:the|our|my|a|this|each) (?:[\\w-]+ ){1,2}?(?<!you )) ?(?:should|must|shall|needs? to|has to|is supposed to|will|can(?= \\w+ \\w))`,
  ),
)
const REPORTS = within(
  oneOf(`says?, saying, (?<!\\bi )said, told, tells, telling, wrote, states, claims?, means?, reads, warns?, prints?, shows, asked,
    (?:rule|policy|motto|advice|convention|comment|note|banner|warning|line|sentence|phrase|text|heading|tooltip|label) (?:is|was|like|that|about|to)`),
)
const CONDITIONS = opening(
  `(?:(?:but|and|so) )?${oneOf(`if(?! (?:you|u) (?:find|see|spot|notice|can|could)\\b| possible), (?:when|whenever|once)(?! (?:you|u|done|finished)\\b), unless, otherwise, else,
    in case, (?:in|inside|under|where) (?!this|the meantime|general|short|fact|any|all|no |addition|is |are |do ).{1,40}$, (?:for|as for) the (?!time|moment|love|record|rest)\\w+$, for (?!starters|this|us)\\w+s$, on (?:prod|staging|main|master|windows|error|failure)\\w*, on an? (?!side|separate|related|different|new)\\w+, (?:in|for|with|under) .{0,30}(?:mode|flag|case|option|--\\w+)`)}`,
)
/** What follows a colon after these specifies the program or text that is being written. */
const SPECIFIES =
  /\b(?:add|write|create|implement|build|make|draft)\b.{0,60}\b(?:flag|option|mode|rule|hook|policy|prompt|note|line|section|comment|warning|guide|check|docs?|dialog|tooltip|banner|setting|permission|role)\b[^:]{0,50}:[^:]*$|^(?:title|name|call|label) (?:the|it|this)\b[^:,]{0,30}: $/i
const ASKS = opening(
  oneOf(
    `why, how, what, when, where, which, who, is, are, does, do (?:i|we|you|they), did, should, (?:can|could|would|will) (?!you\\b|u\\b)\\w+`,
  ),
)
const DESCRIBES = within(
  oneOf(
    `is, are, was, were, has, had, there's, it's, (?<!and )its, got, (?:i|we) (?:\\w+ed|ran|see|get|made|did|have), ^\\w{3,}ed, ^\\d+ \\w+, returns, fails, works, still, fresh, empty, nothing happens`,
  ),
)

/** A phrase with no verb says how things are when it has a time, a place, a count or a question after it. */
const OBSERVES = new RegExp(
  `^(?!.*\\b(?:please|pls)\\b)${oneOf(`still no, [^,;]* since (?!(?:i|we|you|it|they|this|that|there)\\b|.* (?:is|are|has) ),
    no ${PROGRAM} (?:here|on (?:this|the|my)|in (?:the|my)), no [^,;]*[,;] (?:\\d|(?:is|are|was|did|does|has|why)\\b.*\\?$)`)}`,
  'i',
)
/** "Never push?" repeats a limit in order to doubt it. A longer question has more to ask. */
const ECHOES = /^(?!.*\b(?:ok|okay|please|pls|yeah|alright|just|why|what|how)\b)(?:[^\s,;]+ ){1,3}[^\s,;]+\?$/i
/** These label a note in code, a commit or a result. */
const LABELS = /^(?:todo|fixme|feat|status|result)(?:\(\S+\))?: $/i
/** A clause that ends in one of these still lacks its object, which the next words are: "search for do not edit". */
const AWAITS_OBJECT =
  /\b(?:is|are|of|for|to|the|an?|marked|named|called|labell?ed|titled|containing|\w+s (?:that|which|who))$/i
/** A heading whose items are text to be written, or were true once. */
const HEADS_TEXT =
  /^(?:add|append|put|insert) (?:these|this|the following)(?: (?:lines?|rules?|text|bullets?))? (?:to|in|into) \S+\.(?:md|txt):$|\b(?:was|were|used to be):$/i
const HEADS_BEHAVIOUR =
  /^(?!.*\b(?:you|agents?|assistant|claude|codex|reviewer|command|skill|task)\b)(?:it|the|my|our) .{0,40}(?:should|must|will|needs to|has to)(?: not| never)?:$/i

/** Whether the items under a heading such as "If validation fails:" or "The bot should:" are no orders to the agent. */
export function headsSpecification(heading: string): boolean {
  const condition = CONDITIONS.test(heading.slice(0, -1)) && !/^\w+ \w+ing\b/i.test(heading)
  return condition || HEADS_TEXT.test(heading) || HEADS_BEHAVIOUR.test(heading)
}

/** How much it takes for a phrase to be an order. */
export type Form =
  /** It is an order by its shape, even with no comma before it: "fix it dont push". */
  | 'imperative'
  /** It must open its clause: "never push", "only edit src/". */
  | 'opener'
  /** It has no verb, so after a description it describes too: "fresh repo, no commits". */
  | 'verbless'
  /** It hangs on another verb, which must be an order: "… without committing". */
  | 'adjunct'

/** Whether the phrase that follows `before` in its sentence is an order to the agent. */
export function isOrder(before: string, form: Form, sentence: string): boolean {
  const clauses = before.split(CLAUSE_BREAK).map((clause) => clause.trim())
  const own = clauses.at(-1) ?? ''
  const turns = /^(?:but|and) (?:please|you)|^please/i.test(own)
  if (clauses.some((it) => CONDITIONS.test(it)) && !/^but/i.test(own)) return false
  if (
    SPECIFIES.test(before) ||
    (/\b(?:no need to|or)$/i.test(own) && !/^(?:no|don't|do not|never) (?!need)/i.test(own))
  )
    return false
  const near = clauses.slice(-2)
  if (!turns && near.some((it) => REPORTS.test(it))) return false
  if (form === 'adjunct')
    return ONLY_LEAD.test(own)
      ? !/^[^,]*, (?:the|it|i|we|this)\b/i.test(sentence.slice(before.length))
      : ordersAlone(own)
  if (/\?$/.test(sentence) && ASKS.test(sentence) && clauses.length === 1) return false
  if (LABELS.test(before) || (before === '' && ECHOES.test(sentence))) return false
  if (form === 'verbless' && /^(?:still )?$/i.test(before) && OBSERVES.test(sentence)) return false
  if (
    form === 'verbless' &&
    clauses.length > 1 &&
    DESCRIBES.test(near[0] ?? '') &&
    !ORDERS.test(near[0] ?? '') &&
    !/^(?:but|so|please)/i.test(own)
  )
    return false
  if (ONLY_LEAD.test(own)) return form === 'imperative' || turns || !near.some((it) => HAS_SUBJECT.test(it))
  // "The build is red so don't push": after these words an imperative starts afresh.
  if (
    / (?:please|pls|plz|so|just|btw)$/i.test(own) &&
    (form === 'imperative' || (form === 'verbless' && /so$/i.test(own) && /^(?:we|this|it)/i.test(own)))
  )
    return !/\b(?:i|we|they) just$/i.test(own)
  if (/ (?:and|then|also)(?: (?:please|also|then|just))?$/i.test(own))
    return form === 'imperative'
      ? !within('i|we|they|that|which|so').test(own) || ordersAlone(own)
      : ordersAlone(own) || /^(?:no|don't|do not|never) /i.test(own)
  if (form === 'opener') return false
  // With nothing between, a plural before "don't" may be its subject: "check the hooks don't push".
  const verifies =
    /^(?:\w+ )?(?:check|verify|confirm|test|assert|see|make|have|show|prove|explain|note)\b.*s$|\b(?:why|whether) (?:\w+ ){0,2}\w+(?<!ail|reak|ang|rashe|appen|thi|s)s$/i.test(
      own,
    )
  return (
    ordersAlone(own) &&
    !verifies &&
    !AWAITS_OBJECT.test(own) &&
    (form === 'imperative' || !/\b(?:has|have|shows?|in|\w+s with)$/i.test(own))
  )
}

function ordersAlone(clause: string): boolean {
  const order = ORDERS.exec(clause) ?? ORDER_SHAPE.exec(clause)
  if (!order) return false
  const rest = clause
    .slice(order[0].length)
    .replace(/^ (?:me|out|into) (?:why|how|where|what|which|who|if|whether)/i, '')
  return !SUBORDINATES.test(rest) && !/\b(?:an? (?:\S+ )?(?:way|option|flag|mode)|ability|possible)\b/i.test(rest)
}
