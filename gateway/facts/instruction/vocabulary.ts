// The English words of the grammar, by the part that they play. Each is the source of a regular expression.

/** Alternatives, separated by a comma and white space. */
export function oneOf(choices: string): string {
  return `(?:${choices.trim().split(/,\s+/).join('|')})`
}

export const whole = (source: string): RegExp => new RegExp(`^(?:${source})$`, 'i')
export const opening = (source: string): RegExp => new RegExp(`^(?:${source})(?![\\w/-]|\\.\\w)`, 'i')
export const within = (source: string): RegExp => new RegExp(`(?<![\\w/.-])(?:${source})(?![\\w/-]|\\.\\w)`, 'i')

/** What a verb does. "Work" changes things only when it has no particular object: "don't fix anything". */
export const VERBS = {
  change: oneOf(`modify(?:ing)?, chang(?:e|ing), edit(?:ing)?, touch(?:ing)?, alter(?:ing)?, mutat(?:e|ing),
    (?:mess|fiddl|tamper|meddl|screw|fuck)(?:e|ing)?(?: around)? with, writ(?:e|ing) (?:to|into|in), overwrit(?:e|ing),
    updat(?:e|ing), go(?:ing)? near, work(?:ing)? (?:on|in)`),
  work: oneOf(`fix(?:ing)?, implement(?:ing)?, apply(?:ing)?, cod(?:e|ing), refactor(?:ing)?, rewrit(?:e|ing),
    patch(?:ing)?, act(?:ing)?, proceed(?:ing)?`),
  commit: oneOf('(?:git |auto-? ?)?commit(?:ting|ing|s)?'),
  push: oneOf('(?:git |auto-? ?)?push(?:ing|es)?'),
  publish: oneOf('deploy(?:ing)?, publish(?:ing)?, releas(?:e|ing), merg(?:e|ing), post(?:ing)?, send(?:ing)?'),
  delete: oneOf('delet(?:e|ing), remov(?:e|ing), rm, eras(?:e|ing), wip(?:e|ing), nuk(?:e|ing), get(?:ting)? rid of'),
  install: oneOf('(?:re-?)?install(?:ing|s)?, (?:npm|pip|pnpm|yarn|brew|apt|cargo|uv|bun) (?:install(?:ing|s)?|add|i)'),
  create: oneOf(`creat(?:e|ing), add(?:ing)?, mak(?:e|ing), generat(?:e|ing), writ(?:e|ing), introduc(?:e|ing),
    (?:pull|bring)(?:ing)? in, open(?:ing)?, rais(?:e|ing), submit(?:ting)?, cut(?:ting)?(?= (?:an?|the|any) (?:new )?release), do(?:ing)?, perform(?:ing)?, tak(?:e|ing)`),
  run: oneOf(`(?:re-?)?run(?:ning)?, execut(?:e|ing), us(?:e|ing), call(?:ing)?, invok(?:e|ing), (?:re)?start(?:ing)?,
    launch(?:ing)?, spawn(?:ing)?, (?:spin|fir)(?:e|ning|ing)? (?:up|off), kick(?:ing)? off, dispatch(?:ing)?, trigger(?:ing)?`),
  delegate: oneOf('delegat(?:e|ing|ion), (?:hand|farm|fan)(?:ing)?(?: \\w+){0,2} (?:off|out), outsourc(?:e|ing)'),
  git: oneOf('force[- ]?push(?:ing|es)?, rebas(?:e|ing), amend(?:ing)?, stash(?:ing)?, stag(?:e|ing), git add, sudo'),
  other: oneOf(`mov(?:e|ing), renam(?:e|ing), clos(?:e|ing), upgrad(?:e|ing), bump(?:ing)?, (?:re)?format(?:ting)?,
    tag(?:ging)?, revert(?:ing)?, sav(?:e|ing), (?:re)?build(?:ing)?, download(?:ing)?, read(?:ing)?, drop(?:ping)?`),
} as const

export type Verb = keyof typeof VERBS

export const ANY_VERB = `(?:${Object.values(VERBS).join('|')})`

export const NEGATION =
  oneOf(`(?:i )?(?:do not|don't) want (?:you|u)(?: to)?(?: be)?, i(?:'d| would) (?:rather|prefer)(?: that| if)? you (?:not|didn't|don't),
  (?:you|u)(?:'re| are) (?:not (?:allowed|permitted|supposed|authori[sz]ed)? ?to|(?:strictly )?(?:forbidden|prohibited) (?:to|from)),
  (?:you|u) (?:can't|cannot|can not|will not|won't), (?:you |u )?(?:must|should|may|shall) (?:not|never), (?:you |u )?(?:mustn't|shouldn't),
  (?:make sure|be sure|be careful|take care|remember|try) (?:not to|to not|to never), do not, don't, never(?! [a-z]+(?<!s)s(?: |$|[,.])), neither, let'?s not, avoid,
  refrain from, (?:hold off|holding off)(?: on)?, under no circumstances?(?: should you| are you to| may you)?, stop, please not`)

/** Words that may stand before an order without changing it. */
export const LEAD =
  oneOf(`please, pls, plz, but, and, just, so, also, ok, okay, again, important, note, remember, then, now, oh,
  btw, hey, yeah, yes, no, wait, actually, however, absolutely, strictly, definitely, obviously, seriously, for now, this time, though,
  whatever you do, make sure(?: that)?(?: you| to)?, be sure(?: you| to)?, ensure you, you, u, always, first, kindly, still, simply,
  (?:can|could|would|will) (?:you|u), must, should, may, can, need to, have to, are to, i (?:want|need) you to, i'd like you to,
  for the love of god, from now on, go ahead, let'?s, i said, as i said, like i said, ffs, critical, warning, reminder, rule`)

/** Words between a negation and its verb. */
export const FILLER =
  oneOf(`actually, ever, even, really, yet, directly, automatically, proactively, accidentally, you dare, fucking,
  go(?: ahead)?(?: and)?, try(?:ing)? (?:to|and), attempt(?:ing)? to, (?:start|begin)(?: to| on)?(?= \\w+ing\\b| to ), bother(?: to)?, you, to, please,
  under any circumstances`)

export const WORKSPACE =
  '(?:(?:the|this|my|our|any) )?(?:repo|repository|code ?base|project|workspace|system|file ?system|machine|working (?:tree|copy|directory)|disk)'

export const JOB =
  oneOf(`task, mode, session, review, audit, investigation, analysis, exploration, run, job, request, pass,
  research, phase, step, stage, turn, command, skill, one, point, round, conversation, question, check, work, fix, change`)

/** Words after an order that leave its reach as it is. */
export const TAIL =
  oneOf(`please, pls, plz, at all, whatsoever, (?:just )?yet, for now, right now, now, today, tonight, here, though, tho,
  thanks, thx, ty, anywhere, ok, okay, either, ever, again, allowed, permitted, of any kind, in any way, under any circumstances?,
  yourself, yourselves, on your own, by yourself, automatically, directly, for me, on my behalf, this time, for the (?:moment|time being), no matter what,
  (?:in|to|on) ${WORKSPACE}, (?:for|during|in|at|on|as part of) (?:this|the) ${JOB}, for (?:this|that|it), afterwards?, after(?: that)?, at the end,
  (?:when|once|after) (?:you(?:'re| are)? )?(?:done|finish(?:ed)?), while (?:you|doing|\\w+ing).{0,40}, along the way, first, right away, lol, as you go,
  in the process, to (?:do|fix|solve) (?:it|this|that|so), even if .{1,60}`)

export const CHANGES = oneOf(
  `(?:(?:file|code|source|actual|real|further|more) ){0,2}(?:changes?|edits?|modifications?|mods|writes|
  write operations|mutations|alterations|fixes|updates|implementation)`.replace(/\n\s*/g, ''),
)
export const DEPENDENCIES = `(?:(?:any|an?|new|more|extra|additional|other|another|external|third[- ]party|3rd[- ]party|npm|pip|python|node|runtime|dev|system|go) )*${oneOf(
  'dependenc(?:y|ies), deps?, packages?, pkgs?, librar(?:y|ies), libs?, crates?, gems?',
)}`
export const AGENTS = `(?:(?:any|an?|the|other|more|extra|additional|parallel|background|new|another|multiple|helper) )*${oneOf(
  'sub[- ]?agents?, agents, agent, (?:task|agent) tool, `(?:task|agent)` tool, sub-?tasks, teammates, agent teams?',
)}`
export const PULL_REQUEST = '(?:(?:an?|any|the|new) )*(?:prs?|pull[- ]requests?|mrs?|merge requests?)'

/** Programs that people name without backticks. */
export const PROGRAM =
  oneOf(`git, gh, npm, npx, pnpm, yarn, bun, pip3?, uv, poetry, cargo, make, docker(?:-compose)?, kubectl, helm,
  terraform, pulumi, ansible(?:-playbook)?, aws, gcloud, az, prisma, alembic, rails, rake, pytest, jest, vitest, playwright, cypress, mvn,
  gradlew?, sudo, rm, curl, wget, ssh, psql, mysql, sed, prettier, eslint, black, ruff, tsc, brew, apt(?:-get)?, systemctl, python3?, node,
  go, dotnet, flutter, xcodebuild, composer, php, vercel, supabase, chmod, kill, pkill`)

const PERSON = '(?:me|us|the user|the human)'
const APPROVAL = `(?:(?:my|our|the user'?s?|user|an?|the|explicit|express|prior|written|clear) )*${oneOf(
  'approval, permission, confirmation, consent, ok(?:ay)?, go[- ]?ahead, go, say[- ]so, sign[- ]?off, green ?light, review, instructions?, request',
)}`

/** Turning to the user: "ask me", "get my approval". */
export const CONSULT =
  oneOf(`ask(?:ing)?(?: ${PERSON})?(?: for ${APPROVAL}| permission)?, (?:check(?:ing)?(?: in| back)?|confirm(?:ing)?|clear it) with ${PERSON},
  confirm(?:ing)?, check(?:ing)? in, (?:get(?:ting)?|obtain|request|seek|await|wait(?:ing)? for|need|require) ${APPROVAL}(?: from ${PERSON})?,
  wait(?:ing)? for ${PERSON}(?: to \\w+)?, run(?:ning)? .{1,30} (?:by|past) me, let(?:ting)? me (?:approve|review|confirm|know|see)(?: \\w+){0,2},
  (?:tell(?:ing)?|ping|consult(?:ing)?|talk(?:ing)? to) me, show(?:ing)? me(?: [\\w']+){0,6}?`)

/** What makes a ban last only until the user agrees. */
export const UNLESS_AGREED =
  oneOf(`without (?:first |explicitly )?(?:${CONSULT}|${APPROVAL}|checking|being (?:explicitly )?(?:asked|told)|me \\w+ing),
  (?:until|till|til|unless|before) (?:after )?(?:i|we|the user|you(?:'ve| have)? (?:ask|check|hear|get|got|have|show|confirm)\\w*)(?:'ve|'m)?,
  (?:until|unless) (?:you(?:'re| are) )?(?:explicitly |specifically |otherwise )?(?:asked|told|requested|instructed|approved|confirmed),
  (?:until|before) (?:${CONSULT}|${APPROVAL})`)

export const LOOK =
  oneOf(`review, audit, explain, summari[sz]e, analy[sz]e, investigate, explore, look, find, list, tell, report,
  research, check, assess, evaluate, inspect, describe, diagnose, read, map, trace, count, compare, triage, estimate, inventory, rate,
  spot, plan, outline, size, rank, study, survey, search, scan, examine, identify, locate, show, give, group, flag, suggest, propose,
  verify, understand, skim, debug, fetch, gather, collect, categori[sz]e, classify, prioriti[sz]e, figure, walk, think, answer, discuss,
  brainstorm, critique, grep, see, point, recommend, dig, go (?:over|through), talk, observe, advise, determine, highlight, note, sketch`)

export const ALTER =
  oneOf(`fix, add, implement, refactor, rename, update(?! me), delete, remove, create, edit, modify, change, rewrite,
  replace, apply, commit, push, merge, deploy, (?:re)?install, upgrade, bump, migrate, move, convert, (?:re)?format, patch, save, post,
  append, insert, (?:re)?generate, (?:re)?build, set, mark, revert, copy, close, publish, correct, clean ?up, clean, comment on, record, log, repair,
  (?:open|file) an? (?:pr|pull request|issue|bug|ticket), make(?! sure| no | zero ), write, port, translate, rebase, tag, assign, label,
  rotate, shrink, extract, split, swap, wire, hook up, finish, resolve, optimi[sz]e, speed up, simplify, tidy, restart, compile, clone, put,
  solve, squash, archive, compress, reorgani[sz]e, improve, tweak, adjust, restyle, redo, scaffold, stage, switch, document, send, locali[sz]e, pin, drop, enable, disable, redesign`)
