// What Remit knows of some widely used servers, where their hints are missing, wrong, or too coarse.
import type { Access, Effect } from '../model/grant.ts'
import type { AccessCase, ToolFacts, UpstreamToolSettings } from '../model/policy-input.ts'

type Preset = (tool: ToolFacts) => UpstreamToolSettings | undefined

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

const GITHUB_ACCESS = new Map<string, Access>([
  ...GITHUB_ADDS.map((name) => [name, 'write'] as const),
  ...GITHUB_OVERWRITES.map((name) => [name, 'destructive'] as const),
])

const GITHUB_EFFECTS = new Map<string, Effect[]>([
  ['push_files', ['commit', 'push']],
  ['create_or_update_file', ['commit', 'push']],
  ['update_pull_request_branch', ['commit', 'push']],
  ['delete_file', ['commit', 'push', 'delete']],
  ['merge_pull_request', ['commit', 'push', 'publish']],
  ['create_branch', ['push']],
])

/** The effects of a tool of GitHub's that is not `read`. All but a user's private settings post something for others to see. */
function githubEffects(name: string): Effect[] {
  if (/notification|star_repository/.test(name)) return []
  return GITHUB_EFFECTS.get(name) ?? (name.startsWith('delete_') ? ['delete'] : ['publish'])
}

const github: Preset = ({ name, access }) => ({
  access: GITHUB_ACCESS.get(name),
  effects: access === 'read' ? undefined : githubEffects(name),
})

/** A preset from the tools' names, with spaces between those that are alike. Any other tool keeps its own hints. */
function table(entries: Record<string, UpstreamToolSettings>): Preset {
  const byName = new Map(Object.entries(entries).flatMap(([names, it]) => names.split(' ').map((name) => [name, it])))
  return ({ name }) => byName.get(name)
}

const filesystem = table({
  write_file: { access: 'destructive', writes: ['/path'] },
  edit_file: {
    access: 'destructive',
    writes: ['/path'],
    when: [{ argument: '/dryRun', one_of: [true], access: 'read' }],
  },
  create_directory: { access: 'write', writes: ['/path'] },
  move_file: { access: 'destructive', writes: ['/source', '/destination'] },
})

const git = table({
  'git_status git_diff git_diff_staged git_diff_unstaged git_log git_show git_branch': { access: 'read' },
  'git_add git_create_branch git_checkout git_init': { access: 'write', writes: ['/repo_path'] },
  git_commit: { access: 'write', effects: ['commit'], writes: ['/repo_path'] },
  git_reset: { access: 'destructive', writes: ['/repo_path'] },
})

const memory = table({
  'read_graph search_nodes open_nodes': { access: 'read' },
  'create_entities create_relations add_observations': { access: 'write' },
  'delete_entities delete_relations delete_observations': { access: 'destructive', effects: ['delete'] },
})

const playwrightTools = table({
  // Any other kind of address may run a script or open a local file.
  browser_navigate: {
    access: 'destructive',
    when: [{ argument: '/url', glob: ['http://*', 'https://*'], access: 'read' }],
  },
  browser_tabs: { access: 'destructive', when: [{ argument: '/action', one_of: ['list', 'select'], access: 'read' }] },
  'browser_close browser_resize browser_emulate_media browser_hover browser_navigate_back': { access: 'write' },
  // These are marked read-only, and save a file even when they are given no name for it.
  'browser_pdf_save browser_storage_state browser_start_video browser_start_tracing': { access: 'write' },
  'browser_file_upload browser_drop': { access: 'destructive', effects: ['publish'] },
  browser_install: { access: 'destructive', effects: ['install'] },
})

/** Playwright marks a tool read-only even where its `filename` overwrites a file. These two read theirs. */
const READ_FILENAME = ['browser_run_code_unsafe', 'browser_set_storage_state']
const OVERWRITES: AccessCase = { argument: '/filename', access: 'destructive' }

const playwright: Preset = (tool) => {
  const known = playwrightTools(tool)
  if (READ_FILENAME.includes(tool.name)) return known
  return { ...known, writes: ['/filename'], when: [...(known?.when ?? []), OVERWRITES] }
}

export const PRESET_NAMES = ['github', 'filesystem', 'git', 'memory', 'fetch', 'playwright'] as const

export type PresetName = (typeof PRESET_NAMES)[number]

export const PRESETS: Record<PresetName, Preset> = {
  github,
  filesystem,
  git,
  memory,
  fetch: table({ fetch: { access: 'read' } }),
  playwright,
}

/** These servers resolve a relative path against the folder that they were started in. */
export const RELATIVE_TO_CWD: readonly (PresetName | undefined)[] = ['git', 'playwright']
