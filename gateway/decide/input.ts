// The one document that describes an action: the operator's Rego reads it, and the decision log records it masked.
import type { Masker, ShownPrincipal } from '../audit/masker.ts'
import { normaliseUri } from '../facts/uri.ts'
import type { Action, ListItem, Origin, UnreadAction } from '../model/action.ts'
import type { Link } from '../model/chain.ts'
import { writtenPaths } from '../model/changes.ts'
import type { AgentFacts, InputDocument } from '../model/policy-input.ts'
import type { RunState } from '../runs/run-state.ts'

type Subject = Action | UnreadAction | (ListItem & Origin)

/**
 * All but the arguments and their findings, which are costly and so are added by whoever needs them.
 * `who` is absent for a request with no valid token, and `state` for one that was refused before the run was read.
 */
export function inputOf(
  who: ShownPrincipal | undefined,
  action: Subject,
  state: RunState | undefined,
  now: number,
): InputDocument {
  const input: InputDocument = {
    kind: action.kind,
    method: action.method,
    server: action.server,
    now: Math.floor(now / 1000),
    issuer: who?.issuer,
    user: who?.user,
    claims: who?.claims,
    run: who?.run,
    instruction: who?.instruction,
    chain: who?.chain,
    agent: who && agentFacts(who.chain, state),
    host: who?.via,
    labels:
      who &&
      state
        ?.labelsAt(who.chain.length - 1)
        .map(({ label }) => label)
        .sort(),
    calls: state?.toolCalls,
  }
  if (action.kind === 'tool') {
    const { effects = [], path_arguments: _, ...tool } = action.tool
    const changes = 'changes' in action ? action.changes : undefined
    input.tool = tool
    input.effects = changes?.effects ?? effects
    input.writes = changes ? writtenPaths(changes) : []
  } else if (action.kind === 'resource') input.resource = { server: action.server, uri: normaliseUri(action.uri).uri }
  else if (action.kind === 'prompt') input.prompt = { server: action.server, name: action.name }
  else if (action.kind === 'control') input.control = action.control
  else if (action.kind === 'launch') {
    const { agent, type, task, grant, self_grant, quarantine } = action.link
    input.launch = { agent, type, number: state?.links[who?.chain.length ?? 0]?.number ?? 0, task, quarantine }
    input.launch_grants = { grant, self_grant }
  }
  if ('recipient' in action) input.recipient = action.recipient
  return input
}

/** Masks, in place, the parts that came from the request. The caller's parts are masked once a token, by `Caller`. */
export function maskInput(input: InputDocument, masker: Masker): InputDocument {
  const { method, server, tool, resource, prompt, launch, launch_grants, control } = input
  if (method) input.method = masker.text(method)
  if (server) input.server = masker.text(server)
  if (tool) input.tool = { ...tool, server: masker.text(tool.server), name: masker.text(tool.name) }
  if (input.writes?.length) input.writes = masker.value(input.writes)
  if (resource) input.resource = masker.value(resource)
  if (prompt) input.prompt = masker.value(prompt)
  if (launch) input.launch = masker.link(launch)
  if (launch_grants) input.launch_grants = masker.withoutCredentials(launch_grants)
  if (input.recipient) input.recipient = masker.withoutCredentials(input.recipient)
  if (input.calls) input.calls = masker.withoutCredentials(input.calls)
  if (control) input.control = masker.withoutCredentials(control)
  return input
}

/** The facts about the last agent of the chain. Without the run's state, its number and age read 0. */
function agentFacts(chain: readonly Link[], state: RunState | undefined): AgentFacts {
  const depth = chain.length - 1
  const { number = 0, age = 0 } = state?.links[depth] ?? {}
  return { id: chain[depth]?.agent ?? '', type: chain[depth]?.type, depth, number, age: Math.floor(age) }
}
