import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished, vi } from 'vitest'

export const WEBHOOK_SECRET = `whsec_${Buffer.from('a webhook secret for tests').toString('base64')}`

/** Receives webhooks. `statuses` are its first answers, after which it says 204. With `null` it never answers. */
export async function startReceiver(statuses = []) {
  const got = []
  const server = createServer(async (request, response) => {
    const body = await text(request)
    const status = statuses[got.length]
    got.push({ headers: request.headers, body })
    if (status !== null) response.writeHead(status ?? 204).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    server.closeAllConnections()
  })
  const nth = (i) => vi.waitUntil(() => got[i], { timeout: 20_000, interval: 20 })
  return { url: `http://127.0.0.1:${server.address().port}/hook`, got, nth }
}
