// Real gateway processes on a real Valkey, behind round robin, and what losing one costs.
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { Agent, fetch as undiciFetch } from 'undici'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startFixture } from '../../conformance/http.ts'
import { call, certificate, INITIALIZE, openEvents, scriptedServer, until } from '../../mcp/support.ts'
import { serve } from '../../support/cli.ts'
import { startBalancer } from '../../support/fleet.ts'
import { startGateway, writeSetup } from '../../support/gateway.ts'
import { connect, openSession, post } from '../../support/mcp.ts'
import { startValkey, VALKEY } from '../../support/valkey.ts'

describe.skipIf(!VALKEY)('gateways that share a Valkey', () => {
  test('lose only the processes and streams of one that is killed or frozen', async () => {
    const [valkey, fixture, server] = [await startValkey(), await startFixture(), scriptedServer()]
    onTestFinished(() => fixture.close())
    const settings = { ...valkey.settings, upstreams: { mock: server.upstream, http: { url: fixture.url } } }
    const first = writeSetup(settings)
    const setups = [first, ...[1, 2, 3].map(() => writeSetup(settings, { privateKey: first.privateKey }))]
    const [killed, frozen, kept, other] = await Promise.all(setups.map((it) => serve(it)))
    let up = [killed, frozen, kept, other]
    const url = await startBalancer(() => up.map((it) => it.url))
    const root = await kept.offlineRun()
    const prepare = (it) =>
      it.setRequestHandler(ElicitRequestSchema, () => ({
        action: 'accept',
        content: { username: 'ada', email: 'a@example.com' },
      }))
    const client = await connect({ url }, 'http', root, { capabilities: { elicitation: {} }, prepare })
    const asksAndAnswers = async () => {
      for (let i = 0; i < 4; i++) {
        const { content } = await client.callTool({ name: 'test_elicitation', arguments: { message: 'Who?' } })
        expect(content[0].text).toContain('ada')
      }
    }
    await asksAndAnswers()

    const sessions = await Promise.all([killed, frozen, kept].map((it) => openSession(it, 'mock', root)))
    const calls = await Promise.all(sessions.map((it) => openEvents(other, root, call(1, 'ask'), it)))
    await until(() => expect(calls.map((it) => it.messages.length)).toEqual([1, 1, 1]))
    up = [kept, other]
    await killed.stop('SIGKILL')
    frozen.child.kill('SIGSTOP')
    for (const [i, lost] of calls.slice(0, 2).entries()) {
      expect(await lost.ended).toBe('ended')
      expect(lost.messages[1]).toMatchObject({
        id: 1,
        error: { message: expect.stringContaining('may have taken effect') },
      })
      expect((await post(other, 'mock', root, call(2, 'echo'), sessions[i])).status).toBe(404)
    }
    await post(other, 'mock', root, { id: 'q-1', result: {} }, sessions[2])
    await calls[2].ended
    expect(calls[2].messages[1].result).toBeDefined()
    await asksAndAnswers()
    expect(server.got('tools/call')).toHaveLength(3)
  })
})

test('gateways that serve TLS reach each other, whatever their certificates name', async () => {
  const server = scriptedServer()
  const [one, two] = [certificate('DNS:remit.example'), certificate('DNS:other.example')]
  const settings = { upstreams: { mock: server.upstream }, tls: { cert_file: '${CERT}', key_file: '${KEY}' } }
  const setup = writeSetup({ ...settings, decision_log: { file: '${CERT}.jsonl' } })
  const start = ({ cert_file: CERT, key_file: KEY }) => startGateway({}, { setup, env: { CERT, KEY } })
  const [a, b] = [await start(one), await start(two)]
  const { token } = await a.offlineRun()
  const dispatcher = new Agent({ connect: { ca: [one.ca, two.ca], checkServerIdentity() {} } })
  onTestFinished(() => dispatcher.destroy())
  const send = ({ url }, message, more) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...more }
    return undiciFetch(`${url}/mcp/mock`, {
      method: 'POST',
      headers,
      body: JSON.stringify({ jsonrpc: '2.0', ...message }),
      dispatcher,
    })
  }
  const session = (await send(a, INITIALIZE)).headers.get('mcp-session-id')
  const answer = await send(b, call(1, 'echo', { text: 'over TLS' }), { 'mcp-session-id': session })
  expect((await answer.json()).result.content[0].text).toBe('over TLS')
})
