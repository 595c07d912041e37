import { z } from 'zod'
import { findTwinKeys } from '../../facts/argument-shape.ts'
import { readRequest } from '../../http/json-request.ts'
import { Refusal } from '../../http/refusal.ts'
import { textIn } from '../../json/large.ts'
import { isObject, type JsonObject } from '../../json/value.ts'
import type { ToolAction } from '../../model/action.ts'
import { MAX_CHAIN_LINKS, nameSchema } from '../../model/chain.ts'
import { reason } from '../../model/decision.ts'
import { plainString } from '../../model/grant.ts'
import { admitOrWait, waitHeader } from './approvals.ts'
import type { ApiHandler } from './route.ts'

const decideSchema = z.strictObject({
  tool: plainString.max(1024).regex(/^[^/]+\/./s, 'expected server/name, such as host/Bash'),
  arguments: z.custom<JsonObject>(isObject, 'expected a map of keys and values').optional(),
  /** For a tool that sends a message: the ids from the root down to the agent that gets it. */
  to: z.array(nameSchema).min(1).max(MAX_CHAIN_LINKS).optional(),
  cwd: plainString.max(4096).startsWith('/', 'expected an absolute folder').optional(),
})

/** `POST /v1/decide`: judges a call to a tool outside MCP. An allow counts as the call, and is charged. */
export const decide: ApiHandler = async (request) => {
  const { now, caller, incoming, origin } = request
  const { value, body } = await readRequest(incoming, decideSchema, now.config.limits)
  const slash = value.tool.indexOf('/')
  const [server, name] = [value.tool.slice(0, slash), value.tool.slice(slash + 1)]
  if (now.upstreams.has(server)) {
    throw new Refusal(
      400,
      'invalid-request',
      `${server} is an upstream: call its tools at /mcp/${server}, which decides them.`,
    )
  }
  const root = caller.chain[0].agent
  if (value.to && value.to[0] !== root)
    throw new Refusal(400, 'invalid-request', `to: expected the ids from the root down, starting with "${root}".`)
  const args = { value: value.arguments ?? {}, json: textIn(body, ['arguments']) ?? '{}' }
  // The shell's parser is loaded by the first call that may need it.
  const { readHostTool } = await import('../../hosts/tools.ts')
  const action: ToolAction = {
    ...origin,
    kind: 'tool',
    ...(await readHostTool(server, name, args.value, now.config.hosts, { cwd: value.cwd })),
    arguments: args,
    recipient: value.to && { paths: [value.to] },
  }
  const fault = await findTwinKeys(args, now.policy !== undefined)
  const decision = fault
    ? await now.refuse(caller, action, reason('invalid-arguments', fault))
    : (await admitOrWait(request, action)).decision
  return Response.json({ decision }, { headers: waitHeader(request, decision) })
}
