import { type Arg, is } from '../arg.ts'
import { type Call, each, type Rules } from '../call.ts'
import { checkFlags, type FlagSpec, has, parseFlags, valuesOf } from '../flags.ts'
import { copies, writerFlags } from './files.ts'

const CURL_BODY =
  '-FTd --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --form-string --upload-file'
const WGET_BODY = '--post-data --post-file --body-data --body-file'
const COMMITS_REMOTELY =
  /\/contents\/|\/(merges?|merge-upstream|update-branch)\b|\/repository\/(commits|files)|\b(mergePullRequest|mergeBranch|createCommitOnBranch|enablePullRequestAutoMerge)\b/
const SCP: FlagSpec = { plain: '-Cpqrv', valued: '-FJPio' }
const RSYNC: FlagSpec = {
  plain: '-Pacghlnopqrtuvz archive recursive verbose compress progress delete dry-run',
  valued: '-ef rsh filter exclude include exclude-from include-from',
}
const READING = /^(get|head|options)$/i

/** The effects of a request that changes something. GitHub's and GitLab's paths show which ones move a branch. */
export function requestEffects(call: Call, methods: readonly Arg[], targets: readonly Arg[]): void {
  const text = targets.map((arg) => arg.shown).join(' ')
  const deletes = methods.some((method) => /^delete$/i.test(method.text)) || /\bdelete[A-Z]/.test(text)
  call.effect(deletes ? 'delete' : 'publish')
  if (/\/git\/refs|\/repository\/branches|\b(create|update|delete)Refs?\b/.test(text)) call.effect('push')
  if (COMMITS_REMOTELY.test(text)) call.effect('commit', 'push')
}

export const network: Rules = {
  curl(call) {
    const spec = {
      plain:
        '-46GILSfgiksv --silent --show-error --fail --location --head --include --get --compressed --insecure --verbose',
      valued: `-AHXmouw --header --request --output --max-time --connect-timeout --retry --user --user-agent --write-out ${CURL_BODY}`,
    }
    const parsed = parseFlags(call.args, spec)
    const inQuery = has(parsed, '-G --get') && !has(parsed, '-FT --form --form-string --upload-file --json')
    const reads = valuesOf(parsed, '-X --request').every((method) => method.exact && READING.test(method.text))
    if (!reads || (has(parsed, CURL_BODY) && !inQuery)) {
      call.changes('destructive', 'remote')
      requestEffects(call, valuesOf(parsed, '-X --request'), call.args)
    }
    checkFlags(call, spec)
    // Other schemes, such as gopher and dict, send whatever the URL holds.
    if (
      !parsed.operands.every((url) => !url.splits && /^(https?:\/\/|(localhost|127\.0\.0\.1)(:\d|\/))/i.test(url.text))
    ) {
      call.refuse('has a URL that is not plainly HTTP', 'begin it with https://')
    }
    if (
      valuesOf(parsed, '-H --header').some(({ text }) => !/^[\w-]+:[^\r\n]*$/.test(text) || /^[\w-]*method/i.test(text))
    ) {
      call.refuse('sends a header that may change the method', 'leave it out')
    }
    if (valuesOf(parsed, '-w --write-out').some((format) => !format.exact || /^@|%output/.test(format.text))) {
      call.refuse('has a -w format that may write a file', 'leave it out')
    }
    for (const path of valuesOf(parsed, '-o --output')) {
      // `#1` stands for a part of the URL.
      if (!is(path, '-')) call.writes({ ...path, exact: path.exact && !path.text.includes('#') }, 'destructive')
    }
  },
  wget(call) {
    const parsed = parseFlags(call.args, { plain: '-q', valued: `-O --output-document --method ${WGET_BODY}` })
    const reads = valuesOf(parsed, '--method').every((method) => READING.test(method.text))
    if (!reads || has(parsed, WGET_BODY)) call.changes('destructive', 'remote')
    for (const path of valuesOf(parsed, '-O --output-document')) if (!is(path, '-')) call.writes(path, 'destructive')
    call.refuse('writes files', 'print the page with curl')
  },
  ...each('scp rsync', (call) => {
    const spec = call.name === 'scp' ? SCP : RSYNC
    const target = parseFlags(call.args, spec).operands.at(-1)
    if (/^[^/]+:/.test(target?.shown ?? '')) call.changes('destructive', 'remote')
    // `-t` names no folder here, as it does for cp.
    else copies(call, { ...writerFlags(call, spec), flags: [] }, true)
  }),
  ...each('http https xh', (call) => {
    const sends = call.args.some((arg) => /^(POST|PUT|PATCH|DELETE)$|^[\w-]+:?=(?!=)/i.test(arg.text))
    if (sends) call.changes('destructive', 'remote')
    call.refuse('is not known to only read', 'use curl')
  }),
  ...each('sendmail mail', (call) => call.changes('destructive', 'remote')),
}
