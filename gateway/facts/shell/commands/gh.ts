import { is } from '../arg.ts'
import type { Call, Rules } from '../call.ts'
import { checkFlags, has, valuesOf } from '../flags.ts'
import { requestEffects } from './network.ts'
import { subcommands } from './subcommands.ts'

const ordinary = subcommands({
  read: `issue|pr|repo|run|workflow|release|gist|label|project|ruleset|cache|secret|variable|org list|ls|view,
    issue|pr|auth status, pr diff|checks, run watch, project item-list|field-list, variable|config get,
    search code|commits|issues|prs|repos, status, version`,
  remoteWrite:
    'issue|pr|release|gist|label|repo|project create|new, issue|pr comment|reopen, pr review|ready, repo fork',
  remoteDestructive: `issue|pr close|edit|lock|unlock, issue delete|transfer|pin|unpin|develop, pr merge|update-branch|revert,
    repo delete|edit|rename|archive|unarchive|sync, release delete|delete-asset|edit|upload, gist delete|edit|rename,
    label delete|edit|clone, run cancel|delete|rerun, workflow run|enable|disable, secret|variable set|delete|remove,
    cache delete, ssh-key|gpg-key add|delete, repo deploy-key add|delete, codespace create|delete,
    project close|copy|delete|edit|link|unlink|item-add|item-archive|item-create|item-delete|item-edit|field-create|field-delete`,
  flags: {
    valued: '-RLbq --repo --json --jq --limit --search --state --label --author --body --title',
    unsafe: '--web --editor --edit-last --delete-last --force',
  },
})

function api(call: Call): void {
  const parsed = checkFlags(
    call,
    {
      plain: '-i --include --paginate --slurp --silent --verbose',
      valued: '-FHXfpqt --method --field --raw-field --header --input --jq --template --preview --cache --hostname',
      strict: true,
    },
    call.args.slice(1),
  )
  const methods = valuesOf(parsed, '-X --method')
  const fields = valuesOf(parsed, '-fF --field --raw-field')
  if (valuesOf(parsed, '-H --header').some((header) => !/^(accept|x-github-api-version):/i.test(header.text))) {
    call.refuse('sends a header that may change the method', 'leave it out')
  }
  if (is(parsed.operands[0], 'graphql')) {
    const queries = fields.filter((field) => field.text.startsWith('query') || !field.text.includes('='))
    const unseen = has(parsed, '--input') || queries.some((query) => !query.exact || query.text.startsWith('query=@'))
    if (unseen || queries.some((query) => /\bmutation\b/.test(query.text))) {
      call.changes('destructive', 'remote')
      requestEffects(call, [], call.args)
    }
    return
  }
  const sends = fields.length > 0 || has(parsed, '--input')
  const reads = methods.every((method) => method.exact && /^(get|head)$/i.test(method.text))
  if (!reads || (sends && methods.length === 0) || has(parsed, '--input')) {
    if (reads) call.refuse('sends a POST because it has fields', 'add -X GET, or put them in the query string')
    call.changes('destructive', 'remote')
    requestEffects(call, methods, parsed.operands)
  }
}

export const gh: Rules = { gh: (call) => (is(call.args[0], 'api') ? api : ordinary)(call) }
