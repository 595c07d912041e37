// Gives a request its credential. For a user who has none, it says how to connect, and keeps their session usable.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import { type Credentials, Missing } from '../../../credentials/credentials.ts'
import { Refusal } from '../../../http/refusal.ts'
import { replaceAt } from '../../../json/text.ts'
import { valueAt } from '../../../json/value.ts'
import { type Credential, withoutSecret } from '../../../upstream/credential.ts'
import { META_CAPABILITIES } from '../../../upstream/transport.ts'
import { connectLink, howToConnect } from '../../browser/connect-link.ts'
import { CONNECT_REQUEST } from '../render.ts'
import type { McpRequest } from '../request.ts'
import { CONNECT_TOOL, StandIn } from './stand-in.ts'
import { helloIn, WaitingSessions } from './waiting-sessions.ts'

/** A client repeats its call as soon as its user agrees to open the link. Most clients then wait a minute. */
const CONNECT_WAIT_MS = 45_000
const POLL_MS = 250

export class CredentialStep {
  readonly #waiting = new WaitingSessions()
  /** By agent and upstream: whether the client that last shook hands can open a link. */
  readonly #opensLinks = new LRUCache<string, boolean>({ max: 10_000 })
  /** By user and upstream: the elicitation that a listening stream completes. */
  readonly #elicitations = new LRUCache<string, string>({ max: 10_000 })

  /** Sets the request's `credential`, or else its `refusal` or a stand-in for its upstream. */
  async attach(request: McpRequest): Promise<void> {
    const credentials = credentialsOf(request)
    const { upstream, exchange, caller } = request
    const { method, value } = exchange.message ?? {}
    const find = (): Promise<Credential | Missing> => credentials.forCall(upstream, caller)
    if (method === 'initialize')
      this.#opensLinks.set(`${exchange.agent} ${upstream.name}`, hasUrlMode(valueAt(value, 'params', 'capabilities')))
    const answer = takeAnswer(request)
    let found = await find()
    const until = performance.now() + (answer === 'accept' ? CONNECT_WAIT_MS : 0)
    while (
      found instanceof Missing &&
      !found.cause &&
      performance.now() < until &&
      !request.incoming.socket.destroyed
    ) {
      await sleep(POLL_MS)
      found = await find()
    }
    const standIn = (connected: boolean, offersTool = false): StandIn =>
      new StandIn(upstream, {
        connected,
        offersTool,
        isReady: async () => !((await find()) instanceof Missing),
        elicitationId: () => this.#elicitations.get(`${exchange.user} ${upstream.name}`),
      })
    if (found instanceof Missing) {
      // Ending a process needs no credential.
      if (exchange.verb === 'DELETE' && upstream.settings.command && !helloIn(exchange.session)) return
      const stand = standIn(false, !!upstream.settings.auth?.oauth && !found.cause)
      if (!stand.answers(exchange))
        request.refusal = this.#refusal(request, found, answer === undefined || answer === 'accept')
      request.upstream = stand
      return
    }
    // The record of a call keeps its arguments, and must not keep this.
    if (exchange.message && withoutSecret(exchange.message.text, found.secret) !== exchange.message.text)
      throw new Refusal(
        200,
        'invalid-arguments',
        "The request holds the upstream's credential. Leave it out: the gateway sends it.",
      )
    exchange.credential = this.#refusingWhenLost(request, found)
    const callsConnect = method === 'tools/call' && valueAt(value, 'params', 'name') === CONNECT_TOOL
    if (callsConnect && upstream.settings.auth?.oauth) request.upstream = standIn(true)
    else await this.#waiting.resume(request, credentials.vault)
  }

  /** For a host's call, whose agent is known only once its hook has vouched for it. */
  async identify(request: McpRequest): Promise<void> {
    if (request.upstream.settings.assert_identity) await this.refresh(request)
  }

  /** Chooses again, since a credential may expire or be taken away while a call waits. False if there is none now. */
  async refresh(request: McpRequest): Promise<boolean> {
    const found = await credentialsOf(request).ifUsable(request.upstream, request.caller)
    if (found) request.exchange.credential = this.#refusingWhenLost(request, found)
    return found !== undefined
  }

  /** A credential that the upstream refuses, and that cannot be renewed, is as missing as one that never was. */
  #refusingWhenLost(request: McpRequest, credential: Credential): Credential {
    const { renew } = credential
    if (!renew) return credential
    return {
      ...credential,
      async renew() {
        const next = await renew()
        if (typeof next === 'string') {
          const advice = howToConnect(request.now, request.caller, request.upstream)
          request.refusal = new Refusal(
            200,
            'credential-missing',
            `Upstream ${request.upstream.name} ${next}. ${advice}`,
          )
        }
        return next
      },
    }
  }

  #refusal(
    { now, caller, upstream, exchange, spec }: McpRequest,
    { cause, expired }: Missing,
    mayAsk: boolean,
  ): Refusal {
    const { name } = upstream
    if (cause)
      return new Refusal(200, 'credential-missing', `There is no credential for ${name}: ${cause}. Nothing was done.`)
    const lack = expired ? `The user's credential for ${name} has expired` : `The user has not connected ${name}`
    const message = `${lack}, so nothing was done. ${howToConnect(now, caller, upstream)}`
    const url = connectLink(now, caller, upstream)
    const hello = helloIn(exchange.session)
    const declared = exchange.modern
      ? valueAt(exchange.message?.value, 'params', '_meta', META_CAPABILITIES)
      : hello?.capabilities
    const opensLinks =
      exchange.modern || hello ? hasUrlMode(declared) : this.#opensLinks.get(`${exchange.agent} ${name}`)
    // Only a tool, a prompt or a resource can ask for input (2026-07-28, Multi Round-Trip Requests).
    if (!url || !opensLinks || !mayAsk || !spec?.named) return new Refusal(200, 'credential-missing', message)
    const key = `${exchange.user} ${name}`
    const elicitationId = this.#elicitations.get(key) ?? randomUUID()
    this.#elicitations.set(key, elicitationId, { ttl: 600_000 })
    const elicitation = { url, elicitationId, message: `Connect ${name}, so that your agents can use it as you.` }
    return new Refusal(200, 'credential-missing', message, { elicitation })
  }
}

function credentialsOf({ now }: McpRequest): Credentials {
  if (!now.credentials) throw new Error('An upstream needs a credential, and the snapshot has none')
  return now.credentials
}

function hasUrlMode(capabilities: unknown): boolean {
  return valueAt(capabilities, 'elicitation', 'url') !== undefined
}

/** The user's answer to the gateway's own question. It is taken out of the request, since the upstream asked nothing. */
function takeAnswer({ exchange }: McpRequest): unknown {
  const { message } = exchange
  const answer = valueAt(message?.value, 'params', 'inputResponses', CONNECT_REQUEST)
  if (!message || answer === undefined) return undefined
  const text = replaceAt(message.text, ['params', 'inputResponses'], undefined)
  exchange.message = { ...message, text, value: JSON.parse(text) }
  return valueAt(answer, 'action') ?? 'cancel'
}
