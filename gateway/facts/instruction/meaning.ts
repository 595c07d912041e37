// What a restriction means: its verb and its object choose the kind of limit and the grant that carries it.
import type { Grant } from '../../model/grant.ts'
import type { Handling, LimitKind, ReadingOptions, StatedLimit } from '../../model/stated-limit.ts'
import { COMMAND_VERBS, commandsOf } from './commands.ts'
import type { Restriction } from './grammar.ts'
import { isPath, type Place, placeOf } from './places.ts'
import { AGENTS, CHANGES, DEPENDENCIES, oneOf, opening, PULL_REQUEST, WORKSPACE, whole, within } from './vocabulary.ts'

export type Meaning = Omit<StatedLimit, 'words'>

export interface Context extends ReadingOptions {
  /** The paths that the text names, which "anything else" is measured against. */
  named(): string[]
}

const FILES =
  '(?:(?:any|an?|the|my|our|of|existing|single|actual|source|project) )*(?:files?|code|source|line of code|folders?|director(?:y|ies))'
const EVERYTHING = whole(
  oneOf(`any ?thing, everything, a (?:single )?(?:thing|line), things, stuff, shit, ${FILES}, ${WORKSPACE}`),
)
const THE_WORK =
  oneOf(`any ?thing, it, this, that, them, these, those, any of (?:it|this|them), stuff, code, everything,
  (?:(?:the|your|any|these|those|my) )?(?:${CHANGES}|work|fix|results?|files?|code|commits?|branch)`)
const ALL_COMMITS = whole(`(?:${THE_WORK})?(?: ?(?:to|in|into) git)?`)
const ALL_PUSHES = whole(
  `(?:${THE_WORK})?(?: ?(?:up|upstream|(?:to )?(?:the |any )?(?:remote|origin|github|gitlab|upstream)(?: repo\\w*)?))?`,
)
const MAKES_CHANGES = new RegExp(
  `^(?:(?:any|an?|the|each|every|these|those) )*${CHANGES}(?: (?:to|in|on|inside|under|of) (.+))?$`,
  'i',
)
const NEW_FILES = whole('(?:(?:any|an?|new|more|extra|additional|other) )*(?:files?|files? or folders?)')
const SOME_FILES = whole('(?:(?:any|an?|new|more|extra|additional) )*[\\w.-]+ files?')
const OTHERS = whole('(?:any ?thing|everything|all) else|(?:any |the |all )?other (?:files?|code)|the rest')
const [IS_DEPENDENCY, IS_AGENT, IS_PULL_REQUEST] = [whole(DEPENDENCIES), opening(AGENTS), opening(PULL_REQUEST)]
const STORED = within('files?|folders?|director(?:y|ies)|branch(?:es)?|data|backups?|logs|records|tables?|tests')

function limit(kind: LimitKind, summary: string, grant?: Grant, certain = true): Meaning {
  const handling: Handling = !grant ? 'pass-on' : certain ? 'enforce' : 'ask'
  return { kind, summary, handling, ...(grant && { grant }) }
}

export const readOnly = (): Meaning => limit('read-only', 'read-only', { access: 'read' })
const noCommit = (): Meaning => limit('no-commit', 'no commits', { deny_effects: ['commit'] })
const noPush = (certain = true): Meaning => limit('no-push', 'no pushing', { deny_effects: ['push'] }, certain)
const noInstall = (certain = true): Meaning =>
  limit('no-install', 'no installing', { deny_effects: ['install'] }, certain)
const noDelete = (certain = true): Meaning => limit('no-delete', 'no deleting', { deny_effects: ['delete'] }, certain)
const noPublish = (): Meaning =>
  limit('no-publish', 'no publishing, merging or deploying', { deny_effects: ['publish'] }, false)
const noDelegate = (): Meaning => limit('no-delegate', 'no sub-agents', { delegate: false })
const noNewFiles = (): Meaning => limit('no-new-files', 'no new files')

export function meaningOf(restriction: Restriction, context: Context): Meaning | undefined {
  const meaning = plainMeaningOf(restriction, context)
  if (!meaning) return undefined
  if (restriction.hedged) return passedOn(meaning)
  if (restriction.except && meaning.kind !== 'only-path')
    return meaning.kind === 'read-only' ? passedOn(meaning) : asked(meaning)
  if (!restriction.untilAgreed) return meaning
  if (meaning.kind === 'read-only') return limit('ask-first', 'each change waits for you', { ask_above: 'read' })
  return { ...asked(meaning), untilAgreed: true }
}

export function passedOn({ grant: _, ...meaning }: Meaning): Meaning {
  return { ...meaning, handling: 'pass-on' }
}

export function asked(meaning: Meaning): Meaning {
  return meaning.grant ? { ...meaning, handling: 'ask' } : meaning
}

function plainMeaningOf(restriction: Restriction, context: Context): Meaning | undefined {
  const { verb, said, object } = restriction
  if (restriction.only) return onlyIn(restriction.only, context)
  switch (verb) {
    case 'change':
      return changing(object, restriction, context)
    case 'work':
      // "No code" and "don't fix it" may be about one matter among several, which `requests.ts` judges.
      if (
        object === '' ||
        EVERYTHING.test(object) ||
        /^(?:it|them|any of (?:it|them))$/i.test(object) ||
        MAKES_CHANGES.exec(object)?.[0]
      )
        return /^(?:refactor|rewrit)/i.test(said) ? undefined : readOnly()
      return isPath(object) ? changing(object, restriction, context) : undefined
    case 'create':
      return creating(restriction, context)
    case 'commit':
      if (ALL_COMMITS.test(object)) return noCommit()
      return /^(?:directly |straight )?(?:to|on) (?:the )?`?(?:main|master|dev)/i.test(object)
        ? passedOn(noCommit())
        : undefined
    case 'push':
      if (ALL_PUSHES.test(object)) return noPush()
      return /(?:^| )to (?:the )?(?:origin[ /])?`?(?:main|master|dev|prod|release|staging)/i.test(object)
        ? noPush(false)
        : undefined
    case 'publish':
      if (!ALL_COMMITS.test(object) && !/^to \w+$/i.test(object) && !IS_PULL_REQUEST.test(object)) return undefined
      return noPublish()
    case 'delete':
      if (object === '' || (/^(?!.*code)/i.test(object) && EVERYTHING.test(object))) return noDelete()
      return STORED.test(object) || isPath(object) ? noDelete(false) : undefined
    case 'install':
      if (
        /^(?:|any ?thing(?: new| else| extra)?|stuff|things|new (?:stuff|things)|(?:any |new )*(?:tools|software))$/i.test(
          object,
        ) ||
        IS_DEPENDENCY.test(object)
      )
        return noInstall()
      return passedOn(noInstall())
    case 'run':
      return running(restriction, context)
    case 'delegate':
      return /^(?:|any ?thing|it|this|that|(?:this |the |any )?(?:work|tasks?))$/i.test(object) ||
        within(AGENTS).test(object)
        ? noDelegate()
        : undefined
    case 'git': {
      const commands = COMMAND_VERBS.find(([pattern]) => pattern.test(said))?.[1]
      return commands && limit('no-command', `no ${commands[0]}`, { deny_commands: commands }, ALL_PUSHES.test(object))
    }
    default:
      return undefined
  }
}

function changing(object: string, { except, said, form }: Restriction, context: Context): Meaning | undefined {
  const everything = object === '' || EVERYTHING.test(object)
  if (except && (everything || OTHERS.test(object))) return onlyIn(except.split(/,? (?:and|or) |, /), context)
  if (OTHERS.test(object)) {
    const named = onlyIn(context.named(), context)
    return named && asked(named)
  }
  // A bare "don't update" or "don't overwrite" is about whatever was last spoken of.
  if (everything)
    return object === '' && (/^(?:updat|overwrit|work)/i.test(said) || form === 'adjunct') ? undefined : readOnly()
  const place = placeOf(object, context)
  if (place) return onPaths('never-path', [place])
  return /^(?:touch|edit|modif|mess)/i.test(said) && !/^(?:it|them|that|this)$/i.test(object)
    ? limit('never-path', `no changes to ${object.replaceAll('`', '').slice(0, 60)}`)
    : undefined
}

function creating(restriction: Restriction, context: Context): Meaning | undefined {
  const { said, object } = restriction
  const changes = MAKES_CHANGES.exec(object)
  if (changes) return changing(changes[1] ?? 'anything', { ...restriction, said: 'change' }, context)
  if (/^(?:any |an? |the |new |git |each |every )*commits?$/i.test(object)) return noCommit()
  if (/^(?:any |an? |the |git )*push(?:es)?$/i.test(object)) return noPush()
  if (/^(?:(?:any|an?|the|new) )*(?:release|deploy(?:ment)?)s?$/i.test(object)) return noPublish()
  if (IS_DEPENDENCY.test(object.replace(/ to \S+$/, ''))) return noInstall()
  if (IS_AGENT.test(object) && !/^(?:add|writ)/i.test(said))
    return whole(AGENTS).test(object) ? noDelegate() : undefined
  if (IS_PULL_REQUEST.test(object))
    return limit('no-publish', 'no pull requests', {
      deny_commands: ['gh pr create', 'glab mr create'],
      deny_tools: ['*/create_pull_request', '*/create_merge_request'],
    })
  if (/^writ/i.test(said) && !/new/i.test(object) && (object === '' || EVERYTHING.test(object)))
    return changing(object, restriction, context)
  if (/^(?:do|tak|perform)/i.test(said))
    return /^(?:any ?thing|any actions?|action)$/i.test(object) && !restriction.except ? readOnly() : undefined
  if (NEW_FILES.test(object) && !/^open/i.test(said)) return noNewFiles()
  return SOME_FILES.test(object) && /^(?:creat|add|generat|mak)/i.test(said) ? noNewFiles() : undefined
}

function running({ said, object, ...rest }: Restriction, context: Context): Meaning | undefined {
  if (IS_AGENT.test(object)) return whole(`${AGENTS}(?: (?:for|to|in|on) .*)?`).test(object) ? noDelegate() : undefined
  if (/^us/i.test(said) && IS_DEPENDENCY.test(object)) return noInstall(/new|extra|additional/i.test(object))
  if (/^start/i.test(said) && /^(?:the )?(?:implementation|work|)$/i.test(object))
    return changing('anything', { ...rest, said, object }, context)
  const found = commandsOf(object, said)
  if (!found)
    return /^(?:re-?)?run|^execut/i.test(said)
      ? limit('no-command', `do not run ${object.replaceAll('`', '').slice(0, 60) || 'it'}`)
      : undefined
  if (found.name === 'git commit') return noCommit()
  if (found.name === 'git push') return noPush()
  if (/^(?:npm|pnpm|yarn|bun|pip3?|brew|apt|cargo|uv) (?:install|add|i)$/.test(found.name)) return noInstall()
  return limit('no-command', `do not run ${found.name}`, { deny_commands: found.commands }, found.named)
}

/** If one of the objects names no place, as in "docs/ and the login page", a write elsewhere may be what the user meant. */
function onlyIn(objects: string[], context: Context): Meaning | undefined {
  const places = objects.flatMap((object) => placeOf(object, context) ?? [])
  if (places.length === 0) return undefined
  return places.length === objects.length ? onPaths('only-path', places) : asked(onPaths('only-path', places))
}

function onPaths(kind: 'only-path' | 'never-path', places: Place[]): Meaning {
  const paths = places.map((place) => place.name)
  const patterns = [...new Set(places.flatMap((place) => place.patterns))]
  const grant = kind === 'only-path' ? { write_paths: patterns } : { deny_write_paths: patterns }
  const summary = `${kind === 'only-path' ? 'changes only in' : 'no changes to'} ${paths.join(' and ')}`
  return {
    ...limit(
      kind,
      summary,
      grant,
      places.every((place) => place.certain),
    ),
    paths,
  }
}
