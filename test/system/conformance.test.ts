import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { compareRuns } from '../conformance/compare.ts'
import { startFixture } from '../conformance/http.ts'
import { serveOnLoopback } from '../conformance/loopback.ts'
import { startBearerShim, startShim } from '../conformance/shim.ts'
import { STDIO_FIXTURE } from '../conformance/stdio-command.ts'
import { runSuite } from '../conformance/suite.ts'
import { startBalancer, startFleet } from '../support/fleet.ts'
import { startGateway } from '../support/gateway.ts'
import { tool } from '../support/tools.ts'

const node24 = tool('node24')
if (!node24) console.warn('The conformance suite needs Node 24. Run: npx tsx build/fetch-tools.ts node24')

const REVISIONS = [
  {
    revision: '2025-11-25',
    scenarios: 30,
    unscored: ['server-session-lifecycle', 'server-sse-polling', 'json-schema-2020-12'],
    fragile: { header: 'last-event-id', scenario: 'server-sse-polling' },
    // An answer with nothing ahead of it is plain JSON, and no event has an id.
    onStdio: [
      'server-sse-streams-functional ABSENT',
      'server-sse-priming-event ABSENT',
      'server-sse-retry-field ABSENT',
      'server-sse-disconnect-resume ABSENT',
    ],
  },
  {
    revision: '2026-07-28',
    scenarios: 37,
    unscored: ['http-header-validation', 'http-custom-header-server-validation', 'json-schema-2020-12'],
    fragile: { header: 'mcp-param-', scenario: 'http-custom-header-server-validation' },
    onStdio: [],
  },
]

async function untilTestEnds(starting) {
  const endpoint = await starting
  onTestFinished(() => endpoint.close())
  return endpoint
}

/** Some scenarios wait only 500 ms for an event, which a busy machine can miss. A fault of the gateway's fails each time. */
const PATIENT = { retry: 2 }

/** The fixture lacks the tools that task scenarios call. It says so with an error, and the gateway with a tool result. */
function passedByRefusal({ check, expected, actual, message }) {
  return (
    check.startsWith('tasks-') && expected === 'FAILURE' && actual === 'SUCCESS' && /^Tool \w+ not found$/.test(message)
  )
}

function faults({ checks }) {
  return checks.filter(
    ({ scenario, status }) => !scenario.startsWith('tasks-') && !['SUCCESS', 'INFO'].includes(status),
  )
}

async function throughGateway(upstream, revision) {
  const gateway = await startGateway({ upstreams: { fixture: { ...upstream, roots: true } } })
  const { token } = await gateway.offlineRun()
  const shim = await untilTestEnds(startBearerShim(`${gateway.url}/mcp/fixture`, token))
  return runSuite(node24, shim.url, revision)
}

async function throughFleet(upstream, revision) {
  const replicas = await startFleet({ upstreams: { fixture: { ...upstream, roots: true } } })
  const url = await startBalancer(() => replicas.map((it) => it.url), (await replicas[0].offlineRun()).token)
  return runSuite(node24, `${url}/mcp/fixture`, revision)
}

describe.skipIf(!node24).each(REVISIONS)(
  'the official suite at $revision',
  ({ revision, scenarios, unscored, fragile, onStdio }) => {
    let fixture
    let direct

    beforeAll(async () => {
      fixture = await startFixture()
      for (let attempt = 0; attempt <= PATIENT.retry && (!direct || faults(direct).length > 0); attempt++) {
        direct = await runSuite(node24, fixture.url, revision)
      }
    })
    afterAll(() => fixture?.close())

    it(`passes ${scenarios} of ${scenarios} against the fixture`, () => {
      expect(direct.passed).toEqual(direct.required)
      expect(direct.passed).toHaveLength(scenarios)
    })

    it('finds no fault in the fixture, scored or not, except that it has no tasks', () => {
      expect(faults(direct)).toEqual([])
      expect(direct.checks.map(({ scenario }) => scenario)).toEqual(expect.arrayContaining(unscored))
    })

    it(
      `passes ${scenarios} of ${scenarios} through the gateway, with the same result for each check`,
      PATIENT,
      async () => {
        const relayed = await throughGateway({ url: fixture.url }, revision)
        expect(compareRuns(direct, relayed).filter((it) => !passedByRefusal(it))).toEqual([])
        expect(relayed.passed).toHaveLength(scenarios)
      },
    )

    it(
      `passes ${scenarios} of ${scenarios} with the fixture on stdio, where streams cannot be resumed`,
      PATIENT,
      async () => {
        const relayed = await throughGateway(STDIO_FIXTURE, revision)
        const differences = compareRuns(direct, relayed).filter((it) => !passedByRefusal(it))
        expect(differences.map(({ check, actual }) => `${check.split('/')[1]} ${actual}`)).toEqual(onStdio)
        expect(relayed.passed).toHaveLength(scenarios)
      },
    )

    it.each(['HTTP', 'stdio'])(
      'gives the same results through three gateways behind round robin, over %s',
      PATIENT,
      async (kind) => {
        const relayed = await throughFleet(kind === 'HTTP' ? { url: fixture.url } : STDIO_FIXTURE, revision)
        const differences = compareRuns(direct, relayed).filter((it) => !passedByRefusal(it))
        expect(differences.map(({ check, actual }) => `${check.split('/')[1]} ${actual}`)).toEqual(
          kind === 'HTTP' ? [] : onStdio,
        )
        expect(relayed.passed).toHaveLength(scenarios)
      },
    )

    it(`shows a relay that drops ${fragile.header} in the comparison, though not in the score`, PATIENT, async () => {
      const drop = (headers) =>
        Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith(fragile.header)))
      const relay = await untilTestEnds(startShim(fixture.url, drop))
      const relayed = await runSuite(node24, relay.url, revision)

      expect(relayed.passed).toHaveLength(scenarios)
      const affected = compareRuns(direct, relayed).map(({ check }) => check.split('/')[0])
      expect(new Set(affected)).toEqual(new Set([fragile.scenario]))
    })
  },
)

describe('the bearer shim', () => {
  it('adds the token and keeps Host and Origin', async () => {
    const echo = await untilTestEnds(
      serveOnLoopback('/mcp/a', ({ url, headers }, response) => response.end(JSON.stringify({ url, ...headers }))),
    )
    const shim = await untilTestEnds(startBearerShim(echo.url, 'abc'))
    const response = await fetch(shim.url, { headers: { Origin: 'http://localhost:1' } })

    expect(await response.json()).toMatchObject({
      url: '/mcp/a',
      authorization: 'Bearer abc',
      host: new URL(shim.url).host,
      origin: 'http://localhost:1',
    })
  })
})

describe('the fixture on stdio', () => {
  it.each([
    { revision: '2025-11-25', mode: 'legacy' },
    { revision: '2026-07-28', mode: 'auto' },
  ])('asks for input and announces changes at $revision', async ({ revision, mode }) => {
    const client = new Client(
      { name: 'test', version: '1' },
      { capabilities: { elicitation: {} }, versionNegotiation: { mode } },
    )
    const changed = vi.fn()
    client.setRequestHandler('elicitation/create', () => ({
      action: 'accept',
      content: { name: 'Ada', color: 'green' },
    }))
    client.setNotificationHandler('notifications/tools/list_changed', changed)
    onTestFinished(() => client.close())
    await client.connect(new StdioClientTransport(STDIO_FIXTURE))
    expect(client.getNegotiatedProtocolVersion()).toBe(revision)

    const { content } = await client.callTool({ name: 'test_input_required_result_multi_round' })
    expect(content).toEqual([{ type: 'text', text: 'state-ok: Ada; green' }])

    if (mode === 'auto') await client.listen({ toolsListChanged: true })
    await client.callTool({ name: 'test_trigger_tool_change' })
    await vi.waitFor(() => expect(changed).toHaveBeenCalledOnce(), { timeout: 30_000 })
  })
})
