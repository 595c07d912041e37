// The official clients, and one conversation that each can hold with any server.
import * as v2 from '@modelcontextprotocol/client'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { onTestFinished } from 'vitest'

const INFO = { name: 'test', version: '1' }
const second = (mode) => ({
  create: () => new v2.Client(INFO, { versionNegotiation: { mode } }),
  Transport: v2.StreamableHTTPClientTransport,
})

export const CLIENTS = {
  '1.x': { create: () => new Client(INFO), Transport: StreamableHTTPClientTransport },
  '2.x': second('legacy'),
  '2.x, stateless first': second('auto'),
}

export async function connectWith({ create, Transport }, url, fetch) {
  const client = create()
  onTestFinished(() => client.close())
  await client.connect(new Transport(new URL(url), { fetch }))
  return client
}

/** All that a client learns from one page of the list and a call to each tool. */
export async function converse(client, { args = { text: 'é🙂' }, between } = {}) {
  const { tools } = await client.listTools({ cursor: 'two' })
  const first = await client.callTool({ name: 'first', arguments: args })
  await between?.()
  const next = await client.callTool({ name: 'second', arguments: args })
  return { server: client.getServerVersion(), tools, results: [first, next] }
}

/** `fetch` for a client that keeps cookies, as one must to work behind a sticky balancer. */
export function fetchWithCookies() {
  let cookie
  return async (url, init) => {
    const headers = new Headers(init?.headers)
    if (cookie) headers.set('cookie', cookie)
    const response = await fetch(url, { ...init, headers })
    cookie = response.headers.getSetCookie()[0]?.split(';')[0] ?? cookie
    return response
  }
}
