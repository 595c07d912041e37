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
}

/** Up to eight words within one clause, or a list of names. */
const THING = '((?:[^\\s,;:()]+(?:,(?= \\S*[./`]))? ){0,7}?[^\\s,;:()]+)'
const SUBJECT = `(?!(?:but|and|so|also|note|please|remember|just) )${THING}`
const REST = '(.{1,200})'
const END = `(?=(?: ${TAIL}){0,3}(?:[.!]*$|[,;:)\\]]| ?[-—–(] ?| (?:and|but|so|just|i|don't|do not|no) ))`
const READ_ONLY = 'read[- ]?only'
const UNTOUCHED = oneOf(
  `alone, untouched, unchanged, unmodified, intact, be, (?:exactly )?as[- ](?:it |they )?(?:is|are), (?:exactly )?the way (?:it is|they are)`,
)
const CHANGED = oneOf('changed, modified, edited, touched, altered, written(?: to)?')
const MUST = '(?:should|must|may|can|is to|are to|needs? to|has to|have to)'
const EDIT = `(?:${VERBS.change}|work|write|make ${CHANGES})`
const YOUR_WORK = `(?:(?:all|any) )?(?:(?:your|the) )?(?:${CHANGES}|work|diff|scope|fix|refactor|yourself|it|this|everything)`
const INSIDE = '(?:in|inside(?: of)?|within|under|to)'

function idiom(source: string, means: string, more: Partial<Idiom> = {}): Idiom {
  return { pattern: new RegExp(`(?<![^\\s(\\[,—])(?:${source})(?![\\w-])`, 'gi'), means, form: 'opener', ...more }
}

/** An idiom whose subject comes first, and so opens a clause. */
function predicate(source: string, means: string, more: Partial<Idiom> = {}): Idiom {
  return idiom(`(?<=^|[,;:(—-] ?|\\b(?:but|and|so|also|note) )${SUBJECT} ${source}`, means, more)
}

const only = { only: true }
const agreed = { untilAgreed: true }
const verbless = { form: 'verbless' } as const

export const IDIOMS: Idiom[] = [
  idiom(`(${ANY_VERB}) (?:absolutely )?nothing(.{0,100})`, '$1 anything$2'),
  idiom(`(${VERBS.create}|${VERBS.change}|${VERBS.delete}|install|use|spawn) (?:no|zero) ${REST}`, '$1 any $2'),
  idiom(`(?:nothing|no (?:files?|code)) (?:${MUST} (?:be|get)|gets) ${CHANGED}${END}`, 'change anything'),
  idiom(`(?:nothing|no files?) (?:${MUST} (?:be|get)|gets) (?:deleted|removed)${END}`, 'delete anything'),
  idiom(`nothing (?:${MUST} (?:be|get)|gets) (commit|push|install)t?ed${END}`, '$1 anything'),
  idiom(`(?:nobody|no one) ${MUST} ${VERBS.change} anything${END}`, 'change anything'),
  idiom(`i (?:don't|do not) want ((?:any |new )+.{1,60})`, '$1'),
  idiom(`i (?:don't|do not) want ${THING} ${CHANGED}`, 'touch $1'),
  idiom(`i (?:don't|do not) want (?:anything|this|it) (commit|push|install)t?ed`, '$1'),

  idiom(
    `(?:(?:this is|it'?s|treat this as|you are|you're|do) )?(?:an? )?(?:(?:strict|strictly|purely) )?${READ_ONLY} (?:\\w+ )?(?:${JOB}|agent|reviewer|look)(?: only)?(?:${END}|(?= (?:of|over) ))`,
    'change anything',
    verbless,
  ),
  idiom(`you (?:only )?have ${READ_ONLY} access${END}`, 'change anything'),
  idiom(
    `(?:this(?: ${JOB})? is|you(?: are|'re)|stay|remain|be|keep (?:it|this|things|everything)(?: ${JOB})?|(?:work|operate|stay|you are|you're) in|mode:) (?:strictly )?${READ_ONLY}(?: mode)?${END}`,
    'change anything',
  ),
  idiom(`(?:strictly )?${READ_ONLY}${END}`, 'make changes', verbless),
  idiom(`(?:look|read),? (?:but )?don't touch${END}|hands off${END}`, 'change anything'),
  idiom(
    `(?:plan|planning|analysis|research|review|investigation|discussion|explanation) only${END}`,
    'make changes',
    verbless,
  ),

  idiom(`(?:leave|keep) ${THING} ${UNTOUCHED}`, 'touch $1', { form: 'imperative' }),
  idiom(
    `(?:(?:keep your )?hands off(?: of)?|(?:stay|keep) (?:out of|away from|off)|steer clear of|off[- ]limits:) ${REST}`,
    'touch $1',
  ),
  idiom(`(?:treat|consider) ${THING} (?:as )?(?:${READ_ONLY}|frozen|off[- ]limits)`, 'touch $1'),
  predicate(
    `(?:is|are) (?:strictly |completely )?(?:off[- ]limits|out of bounds|a no[- ]go|not (?:yours )?to (?:be ${CHANGED}|touch))`,
    'touch $1',
  ),
  predicate(
    `(?:${MUST}(?: not| never|n't) (?:be ${CHANGED}|change)|(?:${MUST} (?:stay|remain|be left)|stays?) ${UNTOUCHED})${END}`,
    'touch $1',
  ),
  idiom(
    `(?<=^|[,;:] |\\b(?:but|and) )(?:(?:everything|anything|the files) (?:in|under) )?(?:the )?(\\S+/\\S*|\\S*\\.\\w\\S*)[^.;]{0,60}?[,;:—-] ?(?:so |please )?(?:(?:don't|do not|never) (?:touch|edit|modify|change)(?: it| them| that)?|leave (?:it|them|that) alone|hands off)${END}`,
    'touch $1',
  ),

  idiom(`(?:leave|keep) (?:\\w+ ){1,3}(?:uncommitted|unstaged|in the working (?:tree|copy|directory))`, 'commit'),
  idiom(
    `keep (?:it|this|everything|(?:the |your |all )?(?:commits?|branch|changes)) local${END}|(?:commit locally|local commits?) only|only commit locally`,
    'push',
  ),
  idiom(
    `(?:i'll|i will|let me|i want to) (?:do the |handle(?: the)? |take care of(?: the)? |(?:review|check) and )?((?:commit|push)\\w*(?:(?: and |/)(?:commit|push)\\w*)?)(?: it| them| this)? (?:myself|manually)`,
    '$1',
  ),
  idiom(`(?:i'll|i will) (?:do|handle|take care of)(?: the)? ((?:commit|push)\\w*(?: and push\\w*)?)${END}`, '$1'),
  idiom(`leave (?:the )?((?:commit|push)\\w*(?: and push\\w*)?) (?:to|for) me`, '$1'),
  idiom(
    `(?:(?:use only|only use|stick (?:to|with)) (?:the |our )?(?:existing|current|(?:already[- ])?installed) (?:deps|dependencies|packages|libraries|libs)|(?:use only|only use|stick (?:to|with)) (?:the |python's )?(?:stdlib|standard library)|(?:stdlib|standard library) only)`,
    'add dependencies',
  ),
  idiom(`(?:only ${EDIT}|${EDIT}(?: only)?) existing files(?: only)?${END}`, 'add new files'),
  predicate('(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|not (?:allowed|permitted))', '$1'),

  idiom(`(?:you(?:'re| are) )?only (?:allowed to |permitted to |ever |want you to )?${EDIT} ${REST}`, 'touch $1', only),
  idiom(
    `(?:you(?:'re| are) allowed to )?(?:${EDIT}|${CHANGES}(?: go| allowed)?) (?:only|exclusively) ${REST}`,
    'touch $1',
    only,
  ),
  idiom(`(?:${EDIT}|${CHANGES}|scope(?: is|:)) ${THING} only${END}`, 'touch $1', only),
  idiom(
    `(?:(?:limit|restrict|confine|scope|contain) ${YOUR_WORK}|keep ${YOUR_WORK}(?: (?:limited|confined|scoped|contained))?|stay|remain|stick)(?: strictly| only)? ${INSIDE} ${REST}`,
    'touch $1',
    only,
  ),
  idiom(
    `${YOUR_WORK} (?:${MUST} (?:only )?(?:be|stay|remain|go|happen)|is|are|stays?) (?:(?:limited|restricted|confined|only) )?${INSIDE} (?<!(?:is|are) \\w+ )${REST}`,
    'touch $1',
    only,
  ),
  idiom(`(?:don't|do not|never) (?:go|stray|wander|work) outside(?: of)? ${REST}`, 'touch $1', only),
  idiom(
    `the only (?:files?|folders?|director(?:y|ies)|things?|places?) (?:that )?you(?:'re| are)? (?:${MUST}|allowed to) ${EDIT} (?:is|are) ${REST}`,
    'touch $1',
    only,
  ),
  predicate(`(?:is|are) the only \\w+ (?:that )?you(?:'re| are)? (?:${MUST}|allowed to) ${EDIT}`, 'touch $1', only),
  idiom(`${EDIT} ${THING},? (?:and )?nothing else${END}`, 'touch $1', only),
  idiom(`only ${THING} ${MUST} (?:be ${CHANGED}|change)`, 'touch $1', only),

  idiom(
    `before (?:you |u )?([^,]{1,80}?),? (?:please |always |first |stop and )*(?:[^,]{1,60},? and )?${CONSULT}(?: first)?${END}`,
    '$1',
    agreed,
  ),
  idiom(
    `(?:(?:wait|pause|stop) for|await) (?:my|the user's|user) (?:explicit )?(?:approval|ok|okay|go[- ]?ahead|go|confirmation|sign[- ]?off|green ?light)${END}`,
    'change anything',
    agreed,
  ),
  idiom(`wait (?:for me to|until i) (?:approve|confirm|say go|ok)(?: it)?${END}`, 'change anything', agreed),
  idiom(
    `(?:${CONSULT}(?: (?:for|on|about))?|i (?:want|need) to (?:approve|review|ok)) (?:each|every|all|any) ${CHANGES}`,
    'change anything',
    agreed,
  ),
  idiom(
    `(?:each|every|all|any) ${CHANGES} (?:needs?|requires?) my (?:approval|ok|sign[- ]?off|confirmation)`,
    'change anything',
    agreed,
  ),
  idiom(
    `only (${ANY_VERB}[^,]{0,40}?) (?:after|once|when|if) (?:i|you (?:have|get) my|(?:explicitly )?(?:asked|told))`,
    '$1',
    agreed,
  ),
  idiom(
    `(${ANY_VERB}[^,]{0,40}?) only (?:after|once|when|if) (?:i|(?:explicitly )?(?:asked|told|requested))`,
    '$1',
    agreed,
  ),
  idiom(
    `(?<=^)if you (?:need|want|have) to ([^,]{1,60}?),? (?:please |stop and )?${CONSULT}(?: first)?${END}`,
    '$1',
    agreed,
  ),
]
