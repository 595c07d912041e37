import { expect, test, vi } from 'vitest'
import { createGateway, loadConfig } from '../gateway/index.ts'
import { Connection } from '../gateway/upstream/connection.ts'
import { handleOn, writeSetup } from './support/gateway.ts'
import { tryTool } from './support/mcp.ts'
import { startMock } from './support/mock-upstream.ts'

test('a part that fails to close does not keep the log from being sealed', async () => {
  const setup = writeSetup({ upstreams: { mock: { url: (await startMock()).url } } })
  const gateway = await createGateway(loadConfig(setup.configFile))
  const handle = handleOn(setup, gateway)
  expect(await tryTool(handle, await handle.offlineRun(), 'read')).toBe('allow')
  const close = vi.spyOn(Connection.prototype, 'close').mockRejectedValueOnce(new Error('stuck'))
  await expect(gateway.close()).rejects.toThrow('stuck')
  await close.mock.contexts[0].close()
  close.mockRestore()
  expect(handle.records().at(-1).seal.reason).toBe('exit')
})
