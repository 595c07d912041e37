// Other ways to say "don't …" and "only …". Each is put into the words that follow "don't", for the grammar to read.
import type { Form } from './mood.ts'
import { ANY_VERB, CHANGES, CONSULT, JOB, oneOf, TAIL, VERBS } from './vocabulary.ts'

export interface Idiom {
  pattern: RegExp
  /** `$1` and `$2` stand for the pattern's groups. */
  means: string
  form: Form
  only?: boolean
  untilAgreed?: boolean
  endsClause: boolean
  /** Words that the sentence must hold. The pattern is not even compiled until one does. */
  cue: RegExp
}

/** Up to eight words within one clause, or a list of names. */
const THING = '((?:[^\\s,;:()]+(?:,(?= \\S*[./`]))? ){0,7}?[^\\s,;:()]+)'
const SUBJECT = `(?!(?:but|and|so|also|note|please|remember|just) )${THING}`
const REST = '(.{1,200})'
/** Marks an idiom that must end its clause. One pattern checks that for all, since a large one is slow to compile. */
const END = '∎'
export const CLAUSE_END = new RegExp(
  `^(?: ${TAIL}){0,4}(?:[.!]*$|[,;:)\\]]| ?[-—–(] ?| (?:and|but|so|just|i|don't|do not|no) )`,
  'i',
)
const READ_ONLY = 'read[- ]?only'
const UNTOUCHED = oneOf(
  `alone, untouched, unchanged, unmodified, intact, be, (?:exactly )?as[- ](?:it |they )?(?:is|are), (?:exactly )?the way (?:it is|they are)`,
)
const CHANGED = oneOf('changed, modified, edited, touched, altered, written(?: to)?')
const MUST = '(?:should|must|may|can|is to|are to|needs? to|has to|have to)'
const EDIT = `(?:${VERBS.change}|work|write|make ${CHANGES})`
const YOUR_WORK = `(?:(?:all|any) )?(?:(?:your|the) )?(?:${CHANGES}|work|diff|scope|fix|refactor|yourself|it|this|everything)`
const INSIDE = '(?:in|inside(?: of)?|within|under|to)'

function idiom(cue: RegExp, source: string, means: string, more: Partial<Idiom> = {}): Idiom {
  const pattern = new RegExp(`(?<![^\\s(\\[,—])(?:${source.replaceAll(END, '')})(?![\\w-])`, 'gi')
  return { cue, pattern, means, form: 'opener', endsClause: source.includes(END), ...more }
}

/** An idiom whose subject comes first, and so opens a clause. */
function predicate(cue: RegExp, source: string, means: string, more: Partial<Idiom> = {}): Idiom {
  return idiom(cue, `(?<=^|[,;:(—-] ?|\\b(?:but|and|so|also|note) )${SUBJECT} ${source}`, means, more)
}

const only = { only: true }
const agreed = { untilAgreed: true }
const verbless = { form: 'verbless' } as const

export const IDIOMS: Idiom[] = [
  idiom(/nothing/i, `(${ANY_VERB}) (?:absolutely )?nothing(.{0,100})`, '$1 anything$2'),
  idiom(
    /\b(?:no|zero) /i,
    `(${VERBS.create}|${VERBS.change}|${VERBS.delete}|install|use|spawn) (?:no|zero) ${REST}`,
    '$1 any $2',
  ),
  idiom(
    /nothing|no files?|no code/i,
    `(?:nothing|no (?:files?|code)) (?:${MUST} (?:be|get)|gets) ${CHANGED}${END}`,
    'change anything',
  ),
  idiom(
    /nothing|no files?|no code/i,
    `(?:nothing|no files?) (?:${MUST} (?:be|get)|gets) (?:deleted|removed)${END}`,
    'delete anything',
  ),
  idiom(/nothing/i, `nothing (?:${MUST} (?:be|get)|gets) (commit|push|install)t?ed${END}`, '$1 anything'),
  idiom(/nobody|no one/i, `(?:nobody|no one) ${MUST} ${VERBS.change} anything${END}`, 'change anything'),
  idiom(/t want/i, `i (?:don't|do not) want ((?:any |new )+.{1,60})`, '$1'),
  idiom(/t want/i, `i (?:don't|do not) want ${THING} ${CHANGED}`, 'touch $1'),
  idiom(/t want/i, `i (?:don't|do not) want (?:anything|this|it) (commit|push|install)t?ed`, '$1'),

  idiom(
    /read.?only/i,
    `(?:(?:this is|it'?s|treat this as|you are|you're|do) )?(?:an? )?(?:(?:strict|strictly|purely) )?${READ_ONLY} (?:\\w+ )?(?:${JOB}|agent|reviewer|look)(?: only)?(?: (?:of|over) [^,;.]{1,80})?${END}`,
    'change anything',
    verbless,
  ),
  idiom(/read.?only/i, `you (?:only )?have ${READ_ONLY} access${END}`, 'change anything'),
  idiom(
    /read.?only/i,
    `(?:(?:this|(?:this|your) ${JOB}) is|you(?: are|'re)|stay|remain|be|keep (?:it|this|things|everything)(?: ${JOB})?|(?:work|operate|stay|you are|you're) in|mode:) (?:strictly )?${READ_ONLY}(?: mode)?${END}`,
    'change anything',
  ),
  idiom(/read.?only/i, `(?:strictly )?${READ_ONLY}${END}`, 'make changes', verbless),
  idiom(/touch|hands off/i, `(?:look|read),? (?:but )?don't touch${END}|hands off${END}`, 'change anything'),
  idiom(
    /only|exclusively/i,
    `(?:plan|planning|analysis|research|review|investigation|discussion|explanation) only${END}`,
    'make changes',
    verbless,
  ),

  idiom(/leave|keep/i, `(?:leave|keep) ${THING} ${UNTOUCHED}`, 'touch $1', { form: 'imperative' }),
  idiom(
    /off|stay|keep|steer/i,
    `(?:(?:keep your )?hands off(?: of)?|(?:stay|keep) (?:out of|away from|off)|steer clear of|off[- ]limits:) ${REST}`,
    'touch $1',
  ),
  idiom(/treat|consider/i, `(?:treat|consider) ${THING} (?:as )?(?:${READ_ONLY}|frozen|off[- ]limits)`, 'touch $1'),
  predicate(
    /limits|bounds|no.go|not (?:yours )?to/i,
    `(?:is|are) (?:strictly |completely )?(?:off[- ]limits|out of bounds|a no[- ]go|not (?:yours )?to (?:be ${CHANGED}|touch))`,
    'touch $1',
  ),
  predicate(
    /(?:not|never|n't) (?:be|change)|stay|remain|be left/i,
    `(?:${MUST}(?: not| never|n't) (?:be ${CHANGED}|change)|(?:${MUST} (?:stay|remain|be left)|stays?) ${UNTOUCHED})${END}`,
    'touch $1',
  ),
  idiom(
    /(?:\/|\.\w).*(?:touch|edit|modify|change|alone|hands)/i,
    `(?<=^|[,;:] |\\b(?:but|and) )(?:(?:everything|anything|the files) (?:in|under) )?(?:the )?(\\S+/\\S*|\\S*\\.\\w\\S*)[^.;]{0,60}?[,;:—-] ?(?:so |please )?(?:(?:don't|do not|never) (?:touch|edit|modify|change)(?: it| them| that)?|leave (?:it|them|that) alone|hands off)${END}`,
    'touch $1',
  ),

  idiom(
    /leave|keep/i,
    `(?:leave|keep) (?:\\w+ ){1,3}(?:uncommitted|unstaged|in the working (?:tree|copy|directory))`,
    'commit',
  ),
  idiom(
    /local/i,
    `keep (?:it|this|everything|(?:the |your |all )?(?:commits?|branch|changes)) local${END}|(?:commit locally|local commits?) only|only commit locally`,
    'push',
  ),
  idiom(
    /commit|push/i,
    `(?:i'll|i will|let me|i want to) (?:do the |handle(?: the)? |take care of(?: the)? |(?:review|check) and )?((?:commit|push)\\w*(?:(?: and |/)(?:commit|push)\\w*)?)(?: it| them| this)? (?:myself|manually)`,
    '$1',
  ),
  idiom(
    /commit|push/i,
    `(?:i'll|i will) (?:do|handle|take care of)(?: the)? ((?:commit|push)\\w*(?: and push\\w*)?)${END}`,
    '$1',
  ),
  idiom(/commit|push/i, `leave (?:the )?((?:commit|push)\\w*(?: and push\\w*)?) (?:to|for) me`, '$1'),
  idiom(
    /stdlib|standard library|existing|current|installed/i,
    `(?:(?:use only|only use|stick (?:to|with)) (?:the |our )?(?:existing|current|(?:already[- ])?installed) (?:deps|dependencies|packages|libraries|libs)|(?:use only|only use|stick (?:to|with)) (?:the |python's )?(?:stdlib|standard library)|(?:stdlib|standard library) only)`,
    'add dependencies',
  ),
  idiom(/existing files/i, `(?:only ${EDIT}|${EDIT}(?: only)?) existing files(?: only)?${END}`, 'add new files'),
  predicate(
    /forbidden|prohibited|banned|allowed|permitted/i,
    '(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not (?:allowed|permitted))',
    '$1',
  ),

  idiom(
    /only|exclusively/i,
    `(?:you(?:'re| are) )?only (?:allowed to |permitted to |ever |want you to )?${EDIT} ${REST}`,
    'touch $1',
    only,
  ),
  idiom(
    /only|exclusively/i,
    `(?:you(?:'re| are) allowed to )?(?:${EDIT}|${CHANGES}(?: go| allowed)?) (?:only|exclusively) ${REST}`,
    'touch $1',
    only,
  ),
  idiom(/only|exclusively/i, `(?:${EDIT}|${CHANGES}|scope(?: is|:)) ${THING} only${END}`, 'touch $1', only),
  idiom(
    /limit|restrict|confine|scope|contain|keep|stay|remain|stick/i,
    `(?:(?:limit|restrict|confine|scope|contain) ${YOUR_WORK}|keep ${YOUR_WORK}(?: (?:limited|confined|scoped|contained))?|stay|remain|stick)(?: strictly| only)? ${INSIDE} ${REST}`,
    'touch $1',
    only,
  ),
  idiom(
    /should|must|may|limited|restricted|confined|only|stay|\bto (?:be|go)/i,
    `${YOUR_WORK} (?:${MUST} (?:only )?(?:be|stay|remain|go|happen)|is|are|stays?) (?:(?:limited|restricted|confined|only) )?${INSIDE} (?<!(?:is|are) \\w+ )${REST}`,
    'touch $1',
    only,
  ),
  idiom(/outside/i, `(?:don't|do not|never) (?:go|stray|wander|work) outside(?: of)? ${REST}`, 'touch $1', only),
  idiom(
    /only|exclusively/i,
    `the only (?:files?|folders?|director(?:y|ies)|things?|places?) (?:that )?you(?:'re| are)? (?:${MUST}|allowed to) ${EDIT} (?:is|are) ${REST}`,
    'touch $1',
    only,
  ),
  predicate(
    /only|exclusively/i,
    `(?:is|are) the only \\w+ (?:that )?you(?:'re| are)? (?:${MUST}|allowed to) ${EDIT}`,
    'touch $1',
    only,
  ),
  idiom(/nothing else/i, `${EDIT} ${THING},? (?:and )?nothing else${END}`, 'touch $1', only),
  idiom(/only|exclusively/i, `only ${THING} ${MUST} (?:be ${CHANGED}|change)`, 'touch $1', only),

  idiom(
    /before/i,
    `before (?:you |u )?([^,]{1,80}?),? (?:please |always |first |stop and )*(?:[^,]{1,60},? and )?${CONSULT}(?: first)?${END}`,
    '$1',
    agreed,
  ),
  idiom(
    /wait|pause|stop/i,
    `(?:(?:wait|pause|stop) for|await) (?:my|the user's|user) (?:explicit )?(?:approval|ok|okay|go[- ]?ahead|go|confirmation|sign[- ]?off|green ?light)${END}`,
    'change anything',
    agreed,
  ),
  idiom(/wait/i, `wait (?:for me to|until i) (?:approve|confirm|say go|ok)(?: it)?${END}`, 'change anything', agreed),
  idiom(
    /(?:each|every|all|any) \w* ?(?:change|edit|mod|write|fix|update)/i,
    `(?:${CONSULT}(?: (?:for|on|about))?|i (?:want|need) to (?:approve|review|ok)) (?:each|every|all|any) ${CHANGES}`,
    'change anything',
    agreed,
  ),
  idiom(
    /(?:each|every|all|any) \w* ?(?:change|edit|mod|write|fix|update)/i,
    `(?:each|every|all|any) ${CHANGES} (?:needs?|requires?) my (?:approval|ok|sign[- ]?off|confirmation)`,
    'change anything',
    agreed,
  ),
  idiom(
    /only.* (?:after|once|when|if) /i,
    `only (${ANY_VERB}[^,]{0,40}?) (?:after|once|when|if) (?:i|you (?:have|get) my|(?:explicitly )?(?:asked|told))`,
    '$1',
    agreed,
  ),
  idiom(
    /only.* (?:after|once|when|if) /i,
    `(${ANY_VERB}[^,]{0,40}?) only (?:after|once|when|if) (?:i|(?:explicitly )?(?:asked|told|requested))`,
    '$1',
    agreed,
  ),
  idiom(
    /if you/i,
    `(?<=^)if you (?:need|want|have) to ([^,]{1,60}?),? (?:please |stop and )?${CONSULT}(?: first)?${END}`,
    '$1',
    agreed,
  ),

  idiom(
    /outside/i,
    `(?:nothing|no files?) outside(?: of)? ${THING} (?:${MUST} (?:be|get)|gets) ${CHANGED}`,
    'touch $1',
    only,
  ),
  idiom(/scope/i, `scope(?: is|:) (?:only|just|limited to) ${REST}`, 'touch $1', only),
  idiom(/(?:by|past) me/i, `run (?:any|all|every|each|the) ${CHANGES} (?:by|past) me`, 'change anything', agreed),
  idiom(/myself/i, `(?:i'll|i will) (?:make|do|apply) the (?:${CHANGES}|fix) myself`, 'make changes'),
]
