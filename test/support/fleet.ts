import { request as send } from 'node:http'
import { pipeline } from 'node:stream'
import { onTestFinished } from 'vitest'
import { serveOnLoopback } from '../conformance/loopback.ts'
import { startGateway, writeSetup } from './gateway.ts'

/**
 * Plain round robin, request by request, over those of `urls()` that are up. Host, Origin and the spelling of headers go
 * as they came. With a `token`, it adds that as the bearer.
 */
export async function startBalancer(urls, token) {
  let turn = 0
  const balancer = await serveOnLoopback('', (request, response) => {
    const all = urls()
    const headers = [...request.rawHeaders, ...(token ? ['authorization', `Bearer ${token}`] : [])]
    const onward = send(all[turn++ % all.length] + request.url, { method: request.method, headers, agent: false })
    onward.on('response', (answer) => {
      response.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders()
      pipeline(answer, response, () => {})
    })
    onward.on('error', () => response.destroy())
    response.on('close', () => onward.destroy())
    request.pipe(onward)
  })
  onTestFinished(() => balancer.close())
  return balancer.url
}

/** Gateways in this process, on one configuration and so on one store and key. */
export async function startFleet(settings, size = 3) {
  const replicas = []
  const setup = writeSetup({ ...settings, decision_log: { file: '${LOG}' } })
  for (let i = 0; i < size; i++)
    replicas.push(await startGateway({}, { setup, env: { LOG: i === 0 ? 'decisions.jsonl' : `decisions-${i}.jsonl` } }))
  return replicas
}
