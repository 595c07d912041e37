// The subcommands of git that only read, and their flags.
import { is } from '../arg.ts'
import { each, type Rule, type Rules } from '../call.ts'
import { checkFlags, type FlagSpec, parseFlags, reader, valuesOf, withFlags } from '../flags.ts'

const GIT: FlagSpec = { negatable: true, loose: true }

/** The revision and diff options, which most of these subcommands share (git-log(1), git-diff(1)). */
const REVISIONS = withFlags(GIT, {
  plain: `-0123456789DEFNPRWabcgimpqrstuvwz oneline pretty format abbrev abbrev-commit decorate decorate-refs
    decorate-refs-exclude source graph all branches tags remotes glob exclude not reflog walk-reflogs merges min-parents
    max-parents first-parent ancestry-path simplify-by-decoration simplify-merges full-history sparse dense boundary
    left-right left-only right-only cherry cherry-pick cherry-mark merge reverse topo-order date-order author-date-order
    walk do-walk parents children count objects follow full-diff notes show-notes mailmap use-mailmap relative-date
    regexp-ignore-case basic-regexp extended-regexp fixed-strings perl-regexp all-match invert-grep expand-tabs encoding
    patch raw stat numstat shortstat dirstat summary compact-summary stat-width stat-name-width stat-graph-width stat-count
    patch-with-stat patch-with-raw name-only name-status unified inter-hunk-context function-context cached staged
    merge-base no-index color color-words color-moved color-moved-ws word-diff word-diff-regex ws-error-highlight check
    exit-code quiet text binary full-index prefix src-prefix dst-prefix default-prefix line-prefix relative renames
    find-renames find-copies find-copies-harder break-rewrites irreversible-delete minimal patience histogram
    diff-algorithm indent-heuristic ignore-all-space ignore-space-change ignore-space-at-eol ignore-cr-at-eol
    ignore-blank-lines ignore-matching-lines ignore-submodules submodule pickaxe-all pickaxe-regex find-object diff-merges
    cc root commit-id no-ext-diff no-textconv no-show-signature base ours theirs include-untracked creation-factor`,
  valued: '-GISn grep author committer since until after before max-count skip date diff-filter',
  attached: '-BCMUl',
})
const LOG = withFlags(REVISIONS, { valued: '-L' })

function shows(spec: FlagSpec): Rule {
  return (call) => {
    checkFlags(call, spec)
    const written = valuesOf(parseFlags(call.args, withFlags(spec, { valued: 'output' })), 'output')
    for (const path of written) call.writes(path, 'destructive')
  }
}

/** These drop the first `--` and hand the rest to `git log` or `git diff`, which then read flags after it. */
export const passesOn: Rule = (call) => shows(REVISIONS)({ ...call, args: call.args.filter((arg) => !is(arg, '--')) })

function inert(plain: string, valued?: string): Rule {
  return reader({ ...GIT, plain, valued, inert: true })
}

export const GIT_READS: Rules = {
  ...each('log show whatchanged', shows(LOG)),
  ...each('diff rev-list diff-tree diff-index diff-files range-diff', shows(REVISIONS)),
  // These two give some short flags meanings of their own.
  shortlog: reader({
    ...REVISIONS,
    plain: `${REVISIONS.plain} -en numbered email committer group`,
    valued: 'grep author since until after before',
  }),
  ...each(
    'blame annotate',
    reader({
      ...GIT,
      plain: `-bcefklnpstw porcelain line-porcelain incremental root show-name show-number show-email show-stats abbrev
        date since reverse first-parent color-lines color-by-age minimal progress`,
      valued: '-L ignore-rev ignore-revs-file',
      attached: '-CM',
    }),
  ),
  grep: reader({
    ...GIT,
    plain: `-0123456789EFGHILPWachilnopqrvwz cached untracked no-index exclude-standard recurse-submodules text ignore-case
      word-regexp invert-match full-name extended-regexp basic-regexp perl-regexp fixed-strings line-number column
      files-with-matches name-only files-without-match null only-matching count color break heading show-function
      function-context and or not all-match quiet`,
    valued: '-ABCefm context after-context before-context max-depth max-count threads',
    loose: false,
  }),
  status: reader({
    ...GIT,
    plain:
      '-bsvz short branch porcelain long verbose show-stash untracked-files ignored ignore-submodules ahead-behind renames column',
    attached: '-u',
    inert: true,
  }),
  'rev-parse':
    inert(`-q verify quiet short abbrev-ref symbolic symbolic-full-name all branches tags remotes show-toplevel
    show-prefix show-cdup git-dir git-common-dir absolute-git-dir git-path path-format is-inside-work-tree is-inside-git-dir
    is-bare-repository is-shallow-repository show-superproject-working-tree show-object-format end-of-options`),
  'ls-files': inert(
    `-cdfikmostuvz cached deleted modified others ignored stage unmerged killed directory empty-directory eol deduplicate
      exclude exclude-standard exclude-from error-unmatch full-name recurse-submodules abbrev format with-tree`,
    '-Xx',
  ),
  'ls-tree': inert('-dlrtz long name-only name-status object-only full-name full-tree abbrev format'),
  'cat-file': inert('-epst batch batch-check batch-all-objects buffer unordered'),
  'merge-base': inert('-a all is-ancestor fork-point octopus independent'),
  ...each(
    'describe name-rev',
    inert('all tags contains abbrev long always dirty exact-match match exclude first-parent name-only refs'),
  ),
  'for-each-ref': inert('format sort count points-at merged contains exclude ignore-case omit-empty'),
  ...each(
    'show-ref show-branch',
    inert('-adqrs head heads branches tags verify exists hash abbrev dereference quiet all remotes list more'),
  ),
  ...each('check-ignore check-attr', inert('-anqvz all cached stdin quiet verbose non-matching index')),
  ...each('count-objects cherry var version', inert('-Hlv verbose human-readable abbrev build-options')),
}
