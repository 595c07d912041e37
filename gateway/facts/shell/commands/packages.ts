import { type Arg, is, mayBeFlag } from '../arg.ts'
import { type Call, each, type Rules } from '../call.ts'
import { type FlagSpec, type Parsed, parseFlags, valuesOf } from '../flags.ts'
import { subcommands } from './subcommands.ts'

const PUBLISHES = 'publish|unpublish|deprecate, dist-tag|owner add|rm|remove, access grant|revoke|set'
/** A name in the registry. For a git address or a folder, npm fetches the package and runs its `prepare` script. */
const REGISTRY_PACKAGE = /^(@\w[\w.-]*\/)?\w[\w.-]*(@(?!\.)[\w.^~<>=*| -]+)?$/

function fromRegistry(call: Call, { operands: [spec] }: Parsed): void {
  if (spec && !(spec.exact && REGISTRY_PACKAGE.test(spec.text))) {
    call.refuse('names a package outside the registry, whose scripts may run', 'give its name in the registry')
  }
}

/** npm takes any setting as a flag, and some name programs or folders to write to. */
const NPM_FLAGS: FlagSpec = {
  plain: '-aglps --all --global --json --long --parseable --silent --workspaces --prod --production --dev',
  valued: '-w --depth --workspace --omit --include --prefix',
  loose: true,
}

const npm = subcommands({
  read: {
    'ls|list|ll|la|outdated|explain|why|root|prefix|search|whoami, config get|list, pkg get': {},
    'view|info|show': { check: fromRegistry },
  },
  remoteDestructive: PUBLISHES,
  flags: NPM_FLAGS,
})

/** Go's own programs read a flag as a whole word after one dash. Returns the operands. */
function goFlags(call: Call, args: readonly Arg[], known: string[]): Arg[] {
  const other = args.find((arg) => mayBeFlag(arg) && !is(arg, ...known))
  if (other) call.refuse(`has a flag, ${other.shown}, that is not known to only read`, 'leave that flag out')
  return args.filter((arg) => !mayBeFlag(arg))
}

export const packages: Rules = {
  npm(call) {
    // `npm audit` reads, but `npm audit fix` installs.
    const audits = is(call.args[0], 'audit') && call.args.slice(1).every((arg) => is(arg, '--json', '--omit=dev'))
    if (audits) call.trustsFolder()
    else npm(call)
    for (const prefix of valuesOf(parseFlags(call.args, NPM_FLAGS), '--prefix')) call.within(prefix).trustsFolder()
  },
  pnpm: subcommands({
    read: { 'ls|list|why|outdated|root': {} },
    remoteDestructive: PUBLISHES,
    flags: { plain: '-grPD --json --long --recursive --prod --dev', valued: '--depth --filter', loose: true },
  }),
  ...each('yarn bun', subcommands({ remoteDestructive: 'publish, npm publish' })),
  ...each(
    'pip pip3',
    subcommands({
      read: { 'list|show|freeze|check': { plain: '-fov --outdated --files --verbose --user', valued: '--format' } },
    }),
  ),
  go(call) {
    const [name, ...args] = call.args
    call.trustsFolder()
    if (is(name, 'version', 'env')) goFlags(call, args, ['-json', '-m'])
    else if (is(name, 'doc')) goFlags(call, args, ['-all', '-c', '-cmd', '-short', '-src', '-u'])
    else call.refuse('is not known to only read', 'use go doc, go env or gofmt -l')
  },
  gofmt(call) {
    const paths = goFlags(call, call.args, ['-d', '-e', '-l', '-s', '-w'])
    if (!call.args.some((arg) => is(arg, '-w'))) return
    call.changes('destructive')
    for (const path of paths) call.writes(path, 'destructive', { wide: true })
  },
  cargo: subcommands({ remoteDestructive: 'publish|yank' }),
  ...each('uv poetry', subcommands({ remoteDestructive: 'publish' })),
  twine: subcommands({ remoteDestructive: 'upload' }),
  gem: subcommands({ remoteDestructive: 'push|yank' }),
  mvn: subcommands({ remoteDestructive: 'deploy, clean deploy' }),
}
