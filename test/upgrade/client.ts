// Plain HTTP, as a program written against the release would send it. It imports nothing of the gateway, so the
// script that writes the fixtures and the tests that read them send the same requests.

export const ADMIN_TOKEN = 'admin-token-for-tests'
/** When the fixtures were written, by their gateway's clock. */
export const WRITTEN_AT = Date.UTC(2026, 0, 5, 10)

export function clientOf({ url, adminUrl }) {
  const send = async (target, method, token, body) => {
    const headers = {
      authorization: `Bearer ${token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    }
    const response = await fetch(target, { method, headers, body: JSON.stringify(body) })
    const text = await response.text()
    return { status: response.status, body: text ? JSON.parse(text) : undefined }
  }
  const decide = async (token, name, args = {}, _meta = undefined) => {
    const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args, _meta } }
    const { body } = await send(`${url}/mcp/mock`, 'POST', token, message)
    const decision = body.result?._meta?.['remit/decision'] ?? body.error?.data
    if (!decision && !body.result) throw new Error(`The call failed: ${JSON.stringify(body)}`)
    return decision
  }
  return {
    decide,
    /** `allow`, or the first rule that stopped the call. */
    call: async (...args) => (await decide(...args))?.reasons[0]?.rule ?? 'allow',
    api: (token, method, path, body) => send(`${url}/v1${path}`, method, token, body),
    admin: (method, path, body) => send(`${adminUrl}${path}`, method, ADMIN_TOKEN, body),
    /** Sends a Claude Code event, and returns `allow` or the rule in the answer. */
    async hook(token, session_id, hook_event_name, more) {
      const event = { session_id, cwd: '/workspace', hook_event_name, ...more }
      const { status, body } = await send(`${url}/hooks/claude-code`, 'POST', token, event)
      if (status !== 200) throw new Error(`The hook failed: ${JSON.stringify(body)}`)
      const reason = body.hookSpecificOutput?.permissionDecisionReason ?? body.reason
      return reason === undefined ? 'allow' : /\[([\w-]+)\]/.exec(reason)[1]
    },
  }
}
