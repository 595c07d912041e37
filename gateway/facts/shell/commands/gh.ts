import { is } from '../arg.ts'
import type { Call, Rules } from '../call.ts'
import { checkFlags, type FlagSpec, has, valuesOf, withFlags } from '../flags.ts'
import { requestEffects } from './network.ts'
import { COBRA, subcommands } from './subcommands.ts'

const LISTING: FlagSpec = {
  // A short flag that takes a value in one subcommand and none in another is listed as plain.
  plain: `-acdfirv comments draft log log-failed verbose exit-status name-only patch required watch fail-fast all archived
    no-archived fork source public secret exclude-drafts exclude-pre-releases files raw yaml merged closed compact active
    conflict-status locked no-assignee no-label`,
  valued: `-ABHLSbejlmqstu json jq template limit search state label author assignee mention milestone app base head branch
    commit event status user created updated job attempt color interval owner language topic visibility sort order match
    filename extension ref env org format involves review review-requested reviewed-by commenter hostname`,
}

const ordinary = subcommands({
  read: {
    // Elsewhere `-w` opens a browser.
    'run list|ls': withFlags(LISTING, { valued: '-w workflow' }),
    [`issue|pr|repo|run|workflow|release|gist|label|project|ruleset|cache|secret|variable|org list|ls|view,
    issue|pr|auth status, pr diff|checks, run watch, project item-list|field-list, variable|config get,
    search code|commits|issues|prs|repos, status, version`]: LISTING,
  },
  remoteWrite:
    'issue|pr|release|gist|label|repo|project create|new, issue|pr comment|reopen, pr review|ready, repo fork',
  remoteDestructive: `issue|pr close|edit|lock|unlock, issue delete|transfer|pin|unpin|develop, pr merge|update-branch|revert,
    repo delete|edit|rename|archive|unarchive|sync, release delete|delete-asset|edit|upload, gist delete|edit|rename,
    label delete|edit|clone, run cancel|delete|rerun, workflow run|enable|disable, secret|variable set|delete|remove,
    cache delete, ssh-key|gpg-key add|delete, repo deploy-key add|delete, codespace create|delete,
    project close|copy|delete|edit|link|unlink|item-add|item-archive|item-create|item-delete|item-edit|field-create|field-delete`,
  escalating: 'web editor edit-last delete-last force',
  flags: { ...COBRA, valued: '-R repo' },
})

function api(call: Call): void {
  call.trustsFolder()
  const parsed = checkFlags(
    call,
    {
      equals: true,
      plain: '-i --include --paginate --slurp --silent --verbose',
      valued: '-FHXfpqt --method --field --raw-field --header --input --jq --template --preview --cache --hostname',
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
