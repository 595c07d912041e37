// Which commands stop short of their effects: a dry run, a request for help, a merge that does not commit. This table
// takes effects away, so unlike effects.ts it matches strictly: a word that may be another flag's value does not count.
import { programName } from '../../leading-words.ts'
import { type Arg, is, list, mayBeFlag } from '../arg.ts'
import type { Call } from '../call.ts'
import { hasEffects, readTable } from './effects.ts'

/** Each subcommand is listed, because some ignore the flag and go ahead, as `yarn publish` and `npm version` do. */
const DRY_RUNS = readTable(`git push|clean|rm|mv|prune -n|--dry-run, git commit|send-email --dry-run, git rm --cached,
  git remote|worktree prune -n|--dry-run, git merge|cherry-pick|revert|rebase|am --abort|--quit|--show-current-patch,
  git merge --no-commit, git merge --squash, git merge --ff-only, git cherry-pick|revert -n|--no-commit,
  npm install|i|add|ci|update|publish|unpublish --dry-run, npm audit fix --dry-run, pnpm|deno|jsr publish --dry-run,
  bun install|i|add|update|publish --dry-run, pip install --dry-run, uv sync|publish --dry-run, uv pip install|sync --dry-run,
  poetry add|install|update|publish --dry-run, conda|mamba|micromamba install|create|update --dry-run,
  cargo add|update|publish|clean --dry-run, composer require|install|update --dry-run, brew install|upgrade -n|--dry-run,
  apt|apt-get install|upgrade -s|--simulate|--dry-run, rsync -n|--dry-run, rclone --dry-run, aws s3 --dryrun,
  kubectl|oc apply|create|replace|patch|scale|set|expose|run|delete --dry-run, helm install|upgrade|rollback|uninstall --dry-run,
  wrangler deploy --dry-run, semantic-release|release-it|standard-version --dry-run, gh pr create --dry-run`)

/** Flags that are known to take no value. Programs outside `CLUSTERING` give values to these letters too. */
const PLAIN_LONG =
  /^--(no-.+|force(-with-lease)?|(follow-)?tags|all|amend|cached|delete|set-upstream|global|upgrade|save-dev|recursive|install|allow-dirty|dry-?run|squash|verbose|quiet|yes)$/
const PLAIN_SHORT = /^-[adfghinqrsuvxyzDPRUX]+$/
const CLUSTERING = /^(git|rsync|npm|pnpm|pip|apt|apt-get|brew)$/
/** After one of these words, `--help` may be meant for another program. */
const RUNS_ANOTHER = list('npx bunx pnpx run exec x dlx create')

export function stopsShort(call: Call): boolean {
  const name = programName(call.name)
  const { operands, flags } = sureWords(name, call.args)
  const passesOn = RUNS_ANOTHER.includes(name) || (name !== 'gh' && RUNS_ANOTHER.includes(operands[0] ?? ''))
  if (flags.includes('--help') && hasEffects(name) && !passesOn) return true
  return (DRY_RUNS.get(name) ?? []).some(
    (entry) =>
      entry.operands.every((choices, at) => choices.includes(operands[at] ?? '')) &&
      entry.flags.some((flag) => flags.includes(flag)) &&
      !entry.flags.some((flag) => isTakenBack(flag, call.args)),
  )
}

/** The words that are sure to be operands, and those that are sure to be flags. */
function sureWords(program: string, args: readonly Arg[]): { operands: string[]; flags: string[] } {
  const operands: string[] = []
  const flags: string[] = []
  let mayBeValue = false
  for (const { text, exact } of args) {
    if (text === '--') break
    const isFlag = /^-./.test(text)
    const cluster = CLUSTERING.test(program) && PLAIN_SHORT.test(text)
    if (!mayBeValue && !isFlag) operands.push(exact ? text : '')
    if (!mayBeValue && isFlag && exact) {
      const letters = cluster ? [...new Set(text.slice(1))].map((letter) => `-${letter}`) : []
      flags.push(text.replace(/=(true|client|server)$/, ''), ...letters)
    }
    mayBeValue = isFlag && !cluster && !PLAIN_LONG.test(text) && !text.includes('=')
  }
  return { operands, flags }
}

/** As by `--no-dry-run` or an abbreviation of it, by `--dry-run=none`, by npm's `--dry-run false`, or by an unseen flag. */
function isTakenBack(flag: string, args: readonly Arg[]): boolean {
  const opposite = flag.startsWith('--no-') ? `--${flag.slice(5)}` : `--no-${flag.slice(2)}`
  if (args.some((arg) => !arg.exact && mayBeFlag(arg))) return true
  return args.some(
    ({ text }, at) =>
      (text.length > 4 && opposite.startsWith(text)) ||
      (text.startsWith(`${flag}=`) && !/=(true|client|server)$/.test(text)) ||
      (text === flag && is(args[at + 1], 'false', 'null')),
  )
}
