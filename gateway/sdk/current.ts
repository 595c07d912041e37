import { AsyncLocalStorage } from 'node:async_hooks'
import { RemitError } from '../model/errors.ts'
import type { Agent } from './agent.ts'

const current = new AsyncLocalStorage<Agent>()

/**
 * Runs a function as an agent: all that it starts, however deep in a framework, sees that agent as the current one.
 *
 * @example
 * const answer = await runAs(await currentAgent().delegate({ task }), () => subagent.invoke(task))
 */
export function runAs<T>(agent: Agent, work: () => T): T {
  return current.run(agent, work)
}

/** Throws outside `runAs`. It never falls back to the root, which would hand a sub-agent the root's authority. */
export function currentAgent(): Agent {
  const agent = current.getStore()
  if (!agent) throw new RemitError('invalid-usage', 'There is no current agent. Wrap this code in runAs(agent, …).')
  return agent
}

/**
 * `fetch`, with the current agent's token on requests to its gateway, so that parallel sub-agents can share one MCP client.
 *
 * @example
 * new StreamableHTTPClientTransport(url, { fetch: gatewayFetch })
 */
export const gatewayFetch: typeof fetch = async (input, init) => currentAgent().gatewayFetch(input, init)

/** As `gatewayFetch`, but it sends the token to any address. */
export const agentFetch: typeof fetch = async (input, init) => currentAgent().fetch(input, init)
