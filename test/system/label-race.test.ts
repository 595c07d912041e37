import { expect, test } from 'vitest'
import { onEachStore, tally, times } from '../runs/support.ts'
import { serve } from '../support/cli.ts'
import { writeSetup } from '../support/gateway.ts'
import { tryTool } from '../support/mcp.ts'
import { reply, startMock } from '../support/mock-upstream.ts'

const [ROUNDS, AT_ONCE, KILLS] = [1000, 10, 2]

onEachStore((_, storeSettings) => {
  test('a call sent the instant that a labelled result arrives is refused by another gateway, and after kill -9', async () => {
    const result = { content: [], _meta: { ifc: { confidentiality: 'private' } } }
    const [mock, configured, stating] = await Promise.all([
      startMock(),
      startMock(),
      startMock({ handle: (it, response) => it?.method === 'tools/call' && reply(response, { id: it.id, result }) }),
    ])
    const setup = writeSetup({
      upstreams: {
        mock: { url: mock.url },
        configured: { url: configured.url, labels: ['private'] },
        stating: { url: stating.url },
      },
      flows: [{ after: ['private'], tools: ['mock/write'] }],
      decision_log: {},
      ...(await storeSettings()),
    })
    let reading = await serve(setup)
    const sending = await serve(setup)

    // A sub-agent reads, and the root sends. Every other round's label comes with the result, which is the later way.
    const round = async (i, between) => {
      const run = await reading.offlineRun()
      expect(await tryTool(reading, await run.delegate(), 'read', {}, i % 2 ? 'stating' : 'configured')).toBe('allow')
      between?.()
      return tryTool(sending, run, 'write')
    }
    const outcomes = []
    while (outcomes.length < ROUNDS) outcomes.push(...(await times(AT_ONCE, round)))
    for (let i = 0; i < KILLS; i++) {
      outcomes.push(await round(i, () => reading.stop('SIGKILL')))
      reading = await serve(setup)
    }
    expect(tally(outcomes)).toEqual({ 'flow-not-allowed': ROUNDS + KILLS })
    expect(mock.got()).toEqual([])
    expect(await tryTool(sending, await reading.offlineRun(), 'write')).toBe('allow')
  }, 300_000)
})
