import { is, list } from '../arg.ts'
import { type Rule, runsUnseenCode } from '../call.ts'
import { awk } from './awk.ts'
import { builtins } from './builtins.ts'
import { cloud } from './cloud.ts'
import { files } from './files.ts'
import { find } from './find.ts'
import { gh } from './gh.ts'
import { git } from './git.ts'
import { inert } from './inert.ts'
import { interpreters } from './interpreters.ts'
import { network } from './network.ts'
import { packages } from './packages.ts'
import { readers } from './readers.ts'
import { sed } from './sed.ts'
import { wrappers } from './wrappers.ts'

const RULES = new Map(
  [inert, readers, builtins, files, sed, awk, find, wrappers, interpreters, git, gh, network, packages, cloud].flatMap(
    Object.entries<Rule>,
  ),
)

export const PROGRAMS = [...RULES.keys()]

/** Programs that only print their version when `--version` is their one argument. */
const VERSIONED =
  list(`node npm npx pnpm yarn bun deno tsc python python3 pip pip3 uv ruby perl php java javac rustc cargo
  gcc g++ clang make cmake git gh docker terraform aws gcloud az psql curl wget bash zsh sed awk find tar`)

export function ruleFor(name: string): Rule | undefined {
  const rule = RULES.get(name)
  if (!VERSIONED.includes(name)) return rule
  const short = /^(node|npm|pnpm|yarn|bun|tsc|ruby|php|git|docker)$/.test(name)
    ? '-v'
    : /^(python|pip|rustc|cargo)/.test(name)
      ? '-V'
      : '--version'
  return (call) => {
    const asksVersion =
      call.args.length === 1 && is(call.args[0], '--version', name.startsWith('java') ? '-version' : short)
    // A file such as .yarnrc.yml or rust-toolchain.toml chooses the program that answers.
    if (asksVersion) call.trustsFolder()
    else if (rule) rule(call)
    else runsUnseenCode(call)
  }
}
