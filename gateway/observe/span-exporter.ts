// Sends spans over OTLP/HTTP (https://opentelemetry.io/docs/specs/otlp/#otlphttp). The SDK reads the OTEL_* variables and
// encodes the spans. Its own transport knows no proxy, so the gateway's client carries them.
import type { Agent } from 'node:https'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { ExportResultCode } from '@opentelemetry/core'
import { convertLegacyHttpOptions } from '@opentelemetry/otlp-exporter-base/node-http'
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer'
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base'
import { HttpClient } from '../outbound/client.ts'

const ENCODINGS = new Map([
  ['http/protobuf', { type: 'application/x-protobuf', serializer: ProtobufTraceSerializer }],
  ['http/json', { type: 'application/json', serializer: JsonTraceSerializer }],
])
/** The only statuses after which OTLP lets a client send the same spans again. */
const RETRYABLE = [429, 502, 503, 504]
const FIRST_PAUSE_MS = 1000
const MAX_ANSWER_BYTES = 4 * 1024 * 1024

/** Undefined for a protocol that is not offered. */
export async function openSpanExporter(protocol: string): Promise<SpanExporter | undefined> {
  const encoding = ENCODINGS.get(protocol)
  if (!encoding) return undefined
  const settings = convertLegacyHttpOptions({}, 'TRACES', 'v1/traces', { 'Content-Type': encoding.type })
  const { ca, cert, key } = ((await settings.agentFactory('https:')) as Agent).options
  const http = new HttpClient({ tls: { ca, cert, key } })
  const compresses = settings.compression === 'gzip'
  const headers = { ...(await settings.headers()), ...(compresses && { 'content-encoding': 'gzip' }) }

  /** Tries again, with growing pauses, for as long as the SDK's timeout allows. */
  const send = async (spans: ReadableSpan[]): Promise<void> => {
    const encoded = encoding.serializer.serializeRequest(spans) ?? new Uint8Array()
    const body = compresses ? await promisify(gzip)(encoded) : encoded
    const deadline = performance.now() + settings.timeoutMillis
    for (let pause = FIRST_PAUSE_MS; ; pause *= 2) {
      const bounds = { maxBytes: MAX_ANSWER_BYTES, timeoutMs: Math.ceil(deadline - performance.now()) }
      const answer = await http.request(settings.url, { method: 'POST', headers, body, ...bounds }).catch((error) => {
        if (performance.now() + pause >= deadline) throw error
      })
      if (answer && answer.status < 300) return
      const wait = Math.max(pause, 1000 * Number(answer?.headers['retry-after']) || 0)
      if (answer && (!RETRYABLE.includes(answer.status) || performance.now() + wait >= deadline))
        throw new Error(`the receiver answered ${answer.statusText}`)
      await sleep(wait)
    }
  }
  let sent: Promise<unknown> = Promise.resolve()
  return {
    export(spans, done) {
      const sending = send(spans).then(
        () => done({ code: ExportResultCode.SUCCESS }),
        (error) => done({ code: ExportResultCode.FAILED, error }),
      )
      sent = sent.then(() => sending)
    },
    shutdown: () => sent.then(() => http.close()),
  }
}
