import type { Access, Effect } from '../model/grant.ts'

// GitHub's MCP server gives these no `destructiveHint`, so MCP's default overstates them: they only add.
const GITHUB_ADDS = [
  'add_comment_to_pending_review',
  'add_issue_comment',
  'add_reply_to_pull_request_comment',
  'assign_copilot_to_issue',
  'assign_copilot_to_issue_with_intent',
  'create_branch',
  'create_gist',
  'create_pull_request',
  'create_repository',
  'fork_repository',
  'request_copilot_review',
  'star_repository',
]

// It marks these as not destructive, yet they overwrite what was there, or can approve a pull request.
const GITHUB_OVERWRITES = [
  ...['assignees', 'body', 'labels', 'milestone', 'state', 'title', 'type'].map((field) => `update_issue_${field}`),
  ...['body', 'draft_state', 'state', 'title'].map((field) => `update_pull_request_${field}`),
  'set_issue_fields',
  'create_pull_request_review',
  'submit_pending_pull_request_review',
]

/** Corrections to a known server's annotations. None ever makes a tool `read`. */
export const PRESETS: Record<'github', ReadonlyMap<string, Access>> = {
  github: new Map<string, Access>([
    ...GITHUB_ADDS.map((name) => [name, 'write'] as const),
    ...GITHUB_OVERWRITES.map((name) => [name, 'destructive'] as const),
  ]),
}

const GITHUB_EFFECTS = new Map<string, Effect[]>([
  ['push_files', ['commit', 'push']],
  ['create_or_update_file', ['commit', 'push']],
  ['update_pull_request_branch', ['commit', 'push']],
  ['delete_file', ['commit', 'push', 'delete']],
  ['merge_pull_request', ['commit', 'push', 'publish']],
  ['create_branch', ['push']],
])

/** The effects of a tool of GitHub's that is not `read`. All but a user's private settings post something for others to see. */
export function githubEffects(name: string): Effect[] {
  if (/notification|star_repository/.test(name)) return []
  return GITHUB_EFFECTS.get(name) ?? (name.startsWith('delete_') ? ['delete'] : ['publish'])
}
