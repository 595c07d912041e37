import { type Arg, is, list, literal } from '../arg.ts'
import { type Call, each, type How, type Rule, type Rules, within } from '../call.ts'
import { checkFlags, type FlagSpec, has, type Parsed, parseFlags, reader, valuesOf } from '../flags.ts'
import { moves, patches } from './files.ts'
import { GIT_READS, passesOn } from './git-reads.ts'

const LISTING = '--contains --no-contains --merged --no-merged --points-at'
const HARMLESS_SETTING = /^(color\.\w+=\w+|core\.quotepath=\w+|core\.pager=(cat)?|diff\.(renames|noprefix)=\w+)$/i

const writes: Rule = (call) => call.changes('write')
const destroys: Rule = (call) => call.changes('destructive')

/** `write` with these flags alone, since others may amend, force or execute. */
function additive(spec: FlagSpec): Rule {
  return (call) => {
    checkFlags(call, spec)
    call.changes('write')
  }
}

/** The same, for a subcommand whose first operand is a folder that it creates. */
function createsFolder(spec: FlagSpec): Rule {
  return (call) => {
    const [folder] = checkFlags(call, spec).operands
    call.changes('write')
    if (folder) call.writes(folder, 'write')
  }
}

/** A remote may be an address, and one with `::` names a helper to run. */
function namesRemote(spec: FlagSpec): Rule {
  return (call) => {
    const { operands } = checkFlags(call, spec)
    const [first] = operands
    if ((first && !first.exact) || operands.some((arg) => arg.text.includes('::')))
      call.refuse('may run a remote helper')
  }
}

/** `git branch` and `git tag` list, until they are given a name to create. */
function listsOrCreates(spec: FlagSpec, creating = ''): Rule {
  return (call) => {
    const parsed = checkFlags(call, spec)
    const lists = parsed.operands.length === 0 || has(parsed, `-l --list ${LISTING}`)
    if (!lists || has(parsed, creating)) call.changes('write')
  }
}

function actions(rules: Rules, other: Rule = destroys, bare: Rule = other): Rule {
  return (call) => {
    const [action, ...args] = call.args
    if (!action || action.text.startsWith('-')) bare(call)
    else (ruleIn(rules, action) ?? other)({ ...call, args })
  }
}

function ruleIn(rules: Rules, name: Arg): Rule | undefined {
  return name.exact && Object.hasOwn(rules, name.text) ? rules[name.text] : undefined
}

/** For a subcommand that rewrites the files which it names, or all of them if `all` says so. Which others it touches is unknown. */
function rewrites(paths: (parsed: Parsed, call: Call) => Arg[], how: How = {}): Rule {
  return (call) => {
    call.changes('destructive')
    const parsed = parseFlags(call.args, { plain: '-SWXdfnqrux', valued: '-Bbems --source --exclude --message' })
    const named = paths(parsed, call)
    if (named.length === 0) call.refuse('changes files that it does not name')
    for (const path of named) call.writes(pathspec(path), 'destructive', { wide: true, ...how })
  }
}

/** Git expands a quoted glob itself, and `:/` and other magic can reach the whole repository. */
function pathspec(arg: Arg): Arg {
  if (arg.text.startsWith(':')) return { ...arg, exact: false, shapes: undefined }
  const wild = arg.exact ? arg.text.search(/[*?[]/) : -1
  return wild < 0 ? arg : { ...arg, exact: false, shapes: [`${arg.text.slice(0, wild)}*`] }
}

const HERE = [literal('.')]
const orHere = (paths: Arg[]): Arg[] => (paths.length > 0 ? paths : HERE)
const afterDashes = ({ args }: Call): Arg[] => args.slice(args.findIndex((arg) => is(arg, '--')) + 1 || args.length)

const checksOut = rewrites((parsed, call) => {
  const named = afterDashes(call)
  if (named.length > 0) return named
  // Without `--`, a first word that is not on disk is a branch or a commit.
  const paths = parsed.operands.filter((arg, at) => at > 0 || is(arg, '.') || call.kindOf(arg))
  return paths.length === 0 && has(parsed, '-f --force') ? HERE : paths
})
const rewritesUnnamed = rewrites(() => [])
const stashes = rewrites((_, call) => orHere(afterDashes(call)))

/** A new branch at the current commit changes no file. An operand names another commit, whose files replace these. */
function switches(creating: string): Rule {
  return (call) => {
    const parsed = checkFlags(call, { valued: creating })
    call.changes('write')
    if (has(parsed, '-f --force --discard-changes')) rewrites(() => HERE)(call)
    else if (parsed.operands.length > 0) call.writesUnnamed()
  }
}

function push(call: Call): void {
  const parsed = parseFlags(call.args, { plain: '-nquv --set-upstream --tags --follow-tags --quiet --dry-run' })
  const forced = parsed.unclear || parsed.flags.some((flag) => !flag.known)
  const odd = parsed.operands.some((arg) => !arg.exact || /^[+:]|::/.test(arg.text))
  if (parsed.operands.some((arg) => arg.text.startsWith(':'))) call.effect('delete')
  call.changes(forced || odd ? 'destructive' : 'write', 'remote')
}

const SUBCOMMANDS: Rules = {
  ...GIT_READS,
  'ls-remote': namesRemote({ plain: '-hqt --heads --tags --refs --symref --get-url --exit-code' }),
  branch: listsOrCreates({
    plain: `-ailrv --all --list --remotes --verbose --show-current --no-color --color --no-column ${LISTING}`,
    valued: '--sort --format',
  }),
  tag: listsOrCreates({ plain: `-al --list ${LISTING}`, valued: '-m --sort --format', attached: '-n' }, '-am'),
  config(call) {
    const parsed = checkFlags(call, {
      plain:
        '-lz --list --get --get-all --get-regexp --global --local --system --show-origin --show-scope --name-only --bool',
      valued: '-f --file',
      leading: true,
    })
    const [first, ...rest] = parsed.operands
    const oneKey = first?.exact && first.text.includes('.') && rest.length === 0
    if (oneKey || has(parsed, '-l --list --get --get-all --get-regexp') || is(first, 'get', 'list')) return
    destroys(call)
    for (const file of valuesOf(parsed, '-f --file')) call.writes(file, 'destructive')
  },
  'symbolic-ref'(call) {
    const { operands } = checkFlags(call, { plain: '-q --short --quiet' })
    if (operands.length > 1 || !operands[0]?.exact) destroys(call)
  },
  remote: actions({ ...each('show get-url', namesRemote({ plain: '-n push all' })), add: writes }, destroys, (call) => {
    if (!call.args.every((arg) => is(arg, '-v', '--verbose'))) destroys(call)
  }),
  reflog(call) {
    if (call.args.some((arg) => !arg.exact || is(arg, ...list('expire delete drop write')))) destroys(call)
    passesOn(call)
  },
  stash: actions(
    {
      ...each('list show', passesOn),
      ...each('push save', stashes),
      ...each('pop apply branch', rewritesUnnamed),
    },
    destroys,
    stashes,
  ),
  restore: rewrites((parsed) => (has(parsed, '-S --staged') && !has(parsed, '-W --worktree') ? [] : parsed.operands)),
  reset: rewrites((parsed) => (has(parsed, '--hard') ? HERE : [])),
  clean: rewrites((parsed) => orHere(parsed.operands), { removes: true }),
  rm: rewrites((parsed) => parsed.operands, { removes: true }),
  mv: moves,
  apply: (call) => patches(call, 'diff'),
  worktree: actions({
    list: reader({ plain: '-vz porcelain verbose' }),
    add: createsFolder({ plain: '--detach', valued: '-b' }),
    ...each(
      'remove move',
      rewrites((parsed) => parsed.operands),
    ),
  }),
  submodule: actions(
    { status: reader({ plain: 'cached recursive' }) },
    rewritesUnnamed,
    (call) => call.args.length > 0 && rewritesUnnamed(call),
  ),
  notes: actions(each('list show', reader({}))),
  ...each('lfs subtree', actions({ push }, rewritesUnnamed)),
  add: additive({ plain: '-ANfuv --all --update' }),
  commit: additive({
    plain: '-anqsv --all --quiet --signoff --allow-empty --no-verify',
    valued: '-Fm --message --file --author',
  }),
  fetch(call) {
    const { operands } = checkFlags(call, { plain: '-qtv --all --tags --quiet', valued: '--depth' })
    call.changes(operands.every((arg) => arg.exact && !/[+:]/.test(arg.text)) ? 'write' : 'destructive')
  },
  init: createsFolder({ plain: '-q', valued: '-b' }),
  switch: switches('-c --create'),
  checkout: (call) => (is(call.args[0], '-b') ? switches('-b') : checksOut)(call),
  push,
  ...each('send-pack send-email', (call) => call.changes('destructive', 'remote')),
}

function runsAlias(call: Call, setting: Arg, name: Arg, args: Arg[]): void {
  const start = `alias.${name.text}=`
  if (!setting.text.startsWith(start)) return
  const body = setting.text.slice(start.length)
  call.mayRun([...(body.startsWith('!') ? ['sh', '-c', body.slice(1)] : ['git', ...list(body)]).map(literal), ...args])
}

export const git: Rules = {
  git(call) {
    const parsed = checkFlags(call, {
      plain: '-P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects',
      valued: '-Cc --git-dir --work-tree --namespace --config-env',
      leading: true,
    })
    if (has(parsed, '--git-dir --config-env')) call.refuse('takes settings from elsewhere, which may run a program')
    if (!valuesOf(parsed, '-c').every((setting) => setting.exact && HARMLESS_SETTING.test(setting.text))) {
      call.refuse('has a -c setting that may run a program', 'leave it out')
    }
    const [name, ...args] = parsed.operands
    if (!name) return
    for (const setting of valuesOf(parsed, '-c')) runsAlias(call, setting, name, args)
    const entered = within(call, valuesOf(parsed, '-C'))
    entered.trustsFolder()
    const inner = within(entered, valuesOf(parsed, '--work-tree'))
    const rule = ruleIn(SUBCOMMANDS, name)
    if (rule) rule({ ...inner, args })
    else call.refuse('is not known to only read', 'use git status, log, diff, show or blame')
  },
}
