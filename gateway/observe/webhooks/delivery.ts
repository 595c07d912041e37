// Delivers events as Standard Webhooks (standardwebhooks.com, "Verifying webhook authenticity"). No call waits for it.
import { createHmac, randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { stringifyExact } from '../../json/exact.ts'
import type { Approval } from '../../model/approval.ts'
import { codeOf } from '../../model/errors.ts'
import type { Clock, Logger } from '../../model/runtime.ts'
import { HttpClient } from '../../outbound/client.ts'
import { slackMessage } from './slack.ts'

export interface WebhookEvent {
  type: `approval.${'requested' | 'answered'}`
  /** `url` is the approval's page in the console. */
  data: Approval & { url: string }
}

export interface WebhookTarget {
  url: string
  format: 'standard' | 'slack'
  secret?: string[]
}

/** The pauses between attempts, which end well within an approval's usual 15 minutes. */
const RETRY_SECONDS = [1, 4, 15, 60, 180]
const TIMEOUT_MS = 10_000
const MAX_IN_FLIGHT = 8
/** Past this many undelivered events, a new one is dropped and reported. */
const MAX_UNDELIVERED = 500
/** How long a shutdown waits for the events that are still undelivered. */
const LAST_CHANCE_MS = 1000

export class Webhooks {
  readonly #client = new HttpClient()
  readonly #clock: Clock
  readonly #log: Logger
  readonly #closing = new AbortController()
  readonly #undelivered = new Set<Promise<void>>()
  /** Attempts take turns in a few lanes. Those of one approval share a lane, so its answer does not overtake it. */
  readonly #lanes: Promise<unknown>[] = []

  constructor(clock: Clock, log: Logger) {
    this.#clock = clock
    this.#log = log
  }

  send(target: WebhookTarget, event: WebhookEvent): void {
    if (this.#undelivered.size >= MAX_UNDELIVERED) {
      this.#report(event, `${MAX_UNDELIVERED} earlier events are undelivered`)
      return
    }
    const delivery = this.#deliver(target, event)
      .catch(() => this.#report(event, 'the gateway stopped'))
      .finally(() => this.#undelivered.delete(delivery))
    this.#undelivered.add(delivery)
  }

  async close(): Promise<void> {
    await Promise.race([Promise.all(this.#undelivered), sleep(LAST_CHANCE_MS, undefined, { ref: false })])
    this.#closing.abort()
    await this.#client.close()
  }

  async #deliver(target: WebhookTarget, event: WebhookEvent): Promise<void> {
    const { type, data } = event
    const timestamp = new Date(this.#clock()).toISOString()
    const body = stringifyExact(target.format === 'slack' ? slackMessage(event) : { type, timestamp, data })
    const id = `msg_${randomUUID().replaceAll('-', '')}`
    const lane = Number.parseInt(data.id.slice(-2), 16) % MAX_IN_FLIGHT
    for (const pause of [...RETRY_SECONDS, undefined]) {
      const attempt = (this.#lanes[lane] ?? Promise.resolve()).then(() => this.#post(target, id, body))
      this.#lanes[lane] = attempt
      const { failure, final, retryAfter = 0 } = await attempt
      if (!failure) return
      if (final || pause === undefined) return this.#report(event, failure)
      this.#log.warn({ approval: data.id, error: failure }, 'a webhook failed, and will be tried again')
      // Each wait gets a signal of its own, since Node warns of a leak past ten listeners on one.
      const signal = AbortSignal.any([this.#closing.signal])
      await sleep(Math.max(pause, retryAfter) * 1000, undefined, { signal, ref: false })
    }
  }

  /** Never rejects. A failure names no address, since a Slack webhook's address is its secret. */
  async #post(
    { url, secret = [] }: WebhookTarget,
    id: string,
    body: string,
  ): Promise<{ failure?: string; final?: boolean; retryAfter?: number }> {
    const timestamp = String(Math.floor(this.#clock() / 1000))
    const signatures = secret.map((it) => {
      const key = Buffer.from(it.replace(/^whsec_/, ''), 'base64')
      return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`
    })
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      ...(signatures.length > 0 && { 'webhook-signature': signatures.join(' ') }),
    }
    try {
      const limits = { signal: this.#closing.signal, maxBytes: 1024 * 1024, timeoutMs: TIMEOUT_MS }
      const answer = await this.#client.request(url, { method: 'POST', headers, body, ...limits })
      if (answer.status >= 200 && answer.status < 300) return {}
      const retryAfter = Math.min(Number(answer.headers['retry-after']) || 0, 300)
      return { failure: `HTTP ${answer.status}`, final: answer.status === 410, retryAfter }
    } catch (error) {
      return { failure: codeOf(error) ?? 'no answer' }
    }
  }

  #report({ type, data }: WebhookEvent, error: string): void {
    this.#log.error({ approval: data.id, type, error }, 'gave up on a webhook')
  }
}
