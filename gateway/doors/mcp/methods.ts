/** What a method reaches, which says how it is decided. */
export type Reach = 'tool' | 'resource' | 'prompt' | 'completion' | 'subscription' | 'listen' | 'list' | 'session'

export interface ListSpec {
  /** The result's array, and the member of each entry that names it. */
  field: string
  key: string
  kind: 'tool' | 'resource' | 'prompt'
}

export interface MethodSpec {
  reach: Reach
  notification?: true
  /** The only generation of MCP that has it. */
  only?: 'legacy' | 'modern'
  /** The parameter that the Mcp-Name header mirrors. */
  named?: 'name' | 'uri'
  list?: ListSpec
}

/** Every method that a client may send. Any other is refused, `tasks/*` among them: a task names no tool to judge. */
export const METHODS: ReadonlyMap<string, MethodSpec> = new Map<string, MethodSpec>([
  ['tools/call', { reach: 'tool', named: 'name' }],
  ['resources/read', { reach: 'resource', named: 'uri' }],
  ['prompts/get', { reach: 'prompt', named: 'name' }],
  ['completion/complete', { reach: 'completion' }],
  ['resources/subscribe', { reach: 'subscription', only: 'legacy' }],
  ['resources/unsubscribe', { reach: 'subscription', only: 'legacy' }],
  ['subscriptions/listen', { reach: 'listen', only: 'modern' }],

  ['tools/list', { reach: 'list', list: { field: 'tools', key: 'name', kind: 'tool' } }],
  ['prompts/list', { reach: 'list', list: { field: 'prompts', key: 'name', kind: 'prompt' } }],
  ['resources/list', { reach: 'list', list: { field: 'resources', key: 'uri', kind: 'resource' } }],
  [
    'resources/templates/list',
    { reach: 'list', list: { field: 'resourceTemplates', key: 'uriTemplate', kind: 'resource' } },
  ],
  ['logging/setLevel', { reach: 'list', only: 'legacy' }],

  ['initialize', { reach: 'session', only: 'legacy' }],
  ['server/discover', { reach: 'session' }],
  ['ping', { reach: 'session', only: 'legacy' }],
  ['notifications/initialized', { reach: 'session', notification: true }],
  ['notifications/cancelled', { reach: 'session', notification: true }],
  ['notifications/progress', { reach: 'session', notification: true }],
  ['notifications/roots/list_changed', { reach: 'session', notification: true }],
])
