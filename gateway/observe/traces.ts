// OpenTelemetry spans, made from the gateway's events under MCP's semantic conventions. The usual OTEL_* variables set
// the SDK up. A request that brings no trace context joins its run's own trace, under a span for its agent.
import {
  type Attributes,
  type Context,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import { setGlobalErrorHandler } from '@opentelemetry/core'
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  type IdGenerator,
  RandomIdGenerator,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base'
import { LRUCache } from 'lru-cache'
import type { DecisionRecord } from '../audit/records.ts'
import { agentKeyOf } from '../caller/caller.ts'
import type { Decided, Events, Settled } from '../decide/events.ts'
import { agentPath, type Link } from '../model/chain.ts'
import { messageOf } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import { VERSION } from '../version.ts'
import { InFlight } from './in-flight.ts'
import { openSpanExporter } from './span-exporter.ts'

const MAX_REMEMBERED_AGENTS = 20_000
const ERROR_TYPES: Record<string, string> = { 'tool-error': 'tool_error', error: '_OTHER', failed: 'upstream_failed' }

/** Returns the function that sends what is left, and stops. Undefined if the variables ask for what is not offered. */
export async function exportTraces(events: Events, log: Logger): Promise<(() => Promise<void>) | undefined> {
  const exporter = await openExporter(log)
  if (!exporter) return undefined
  const ids = new ChosenIds()
  const own = resourceFromAttributes({ 'service.name': 'remit', 'service.version': VERSION })
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(own)
      .merge(detectResources({ detectors: [envDetector] })),
    idGenerator: ids,
    spanLimits: { attributeValueLengthLimit: 1024 },
    // Its queue is bounded, and drops spans while the receiver is down.
    spanProcessors: [new BatchSpanProcessor(exporter)],
  })
  let reported = ''
  setGlobalErrorHandler((error) => {
    if (messageOf(error) !== reported) log.warn({ error: messageOf(error) }, 'cannot export traces')
    reported = messageOf(error)
  })
  const spans = new Spans(provider.getTracer('remit', VERSION), ids)
  events.on('decided', (decided) => spans.decided(decided)).on('settled', (settled) => spans.settled(settled))
  return () => provider.shutdown().catch(() => {})
}

async function openExporter(log: Logger): Promise<SpanExporter | undefined> {
  const { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: ofTraces, OTEL_EXPORTER_OTLP_PROTOCOL: ofAll } = process.env
  const protocol = ofTraces || ofAll || 'http/protobuf'
  const exporter = await openSpanExporter(protocol)
  if (!exporter)
    log.warn({ protocol }, 'exporting no traces; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/protobuf or http/json')
  return exporter
}

/** An agent's span has ids that every gateway can work out, so their spans meet in one tree. */
class ChosenIds implements IdGenerator {
  next: Pick<SpanContext, 'traceId' | 'spanId'> | undefined
  readonly #random = new RandomIdGenerator()

  generateTraceId(): string {
    return this.next?.traceId ?? this.#random.generateTraceId()
  }

  generateSpanId(): string {
    return this.next?.spanId ?? this.#random.generateSpanId()
  }
}

class Spans {
  readonly #tracer: Tracer
  readonly #ids: ChosenIds
  readonly #agents = new LRUCache<string, SpanContext>({ max: MAX_REMEMBERED_AGENTS })
  readonly #open = new InFlight<Span>()

  constructor(tracer: Tracer, ids: ChosenIds) {
    this.#tracer = tracer
    this.#ids = ids
  }

  decided(decided: Decided): void {
    const { record, caller, trace: request } = decided
    // A refusal that was left out of the log gets no span either.
    if (decided.line === '') return
    const agent = caller && (this.#agents.get(caller.agentKey) ?? this.#agentSpan(decided, caller.shown.chain))
    const remote = remoteParent(request?.parent)
    const goesOn = record.result.outcome === 'allow' || !record.enforced
    const { launch } = record.input
    if (launch && caller && goesOn && !caller.shown.via)
      this.#agentSpan(decided, [...caller.shown.chain, { ...launch, exp: 0 }])
    const { method = record.input.kind, tool, prompt } = record.input
    const options = {
      kind: SpanKind.SERVER,
      startTime: request?.arrivedAt,
      attributes: { ...mcpAttributes(decided), ...decisionAttributes(record) },
      links: remote && agent ? [{ context: agent }] : [],
    }
    // An agent's id in a route would give the name a value for each agent.
    const name = [method.replace(/(\/v1\/[a-z]+s)\/.+/s, '$1/{id}'), (tool ?? prompt)?.name].join(' ').trim()
    const span = this.#tracer.startSpan(name, options, under(remote ?? agent))
    if (goesOn && request?.id !== undefined) this.#open.add(record.decision_id, span)
    else end(span, goesOn ? undefined : tool ? 'tool_error' : record.result.reasons[0]?.rule)
  }

  settled({ record: { outcome_of, outcome } }: Settled): void {
    const span = this.#open.take(outcome_of)
    if (span) end(span.setAttribute('remit.call.outcome', outcome), ERROR_TYPES[outcome])
  }

  /** Only the gateway that admits an agent exports its span. A host's agents change ids after that, so any may. */
  #agentSpan(decided: Decided, chain: Link[]): SpanContext | undefined {
    const { caller, state } = decided
    const link = chain.at(-1)
    if (!caller || !link) return undefined
    const key = agentKeyOf(caller.runId, agentPath(chain))
    const known = this.#agents.get(key)
    if (known) return known
    const parent = under(this.#agentSpan(decided, chain.slice(0, -1)))
    const { user, run, via } = caller.shown
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.id': link.agent,
      'gen_ai.agent.name': link.type,
      'remit.run': run,
      'user.id': user,
    }
    this.#ids.next = { traceId: caller.runId, spanId: Buffer.from(key, 'base64url').toString('hex', 0, 8) }
    const span = this.#tracer.startSpan(
      `invoke_agent ${link.type ?? link.agent}`,
      { attributes, startTime: decided.trace?.arrivedAt },
      parent,
    )
    this.#ids.next = undefined
    if (!state && !via) return span.spanContext()
    if (via || !state?.links[chain.length - 1]?.admission) span.end()
    this.#agents.set(key, span.spanContext())
    return span.spanContext()
  }
}

function under(parent: SpanContext | undefined): Context {
  return parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT
}

/** W3C Trace Context, section 3.2. The door has checked its form. */
function remoteParent(traceparent: string | undefined): SpanContext | undefined {
  const [, traceId, spanId, flags = ''] = traceparent?.split('-') ?? []
  return traceId && spanId ? { traceId, spanId, traceFlags: Number.parseInt(flags, 16) & 1, isRemote: true } : undefined
}

function mcpAttributes({ record: { input }, trace: request }: Decided): Attributes {
  const isMcp = input.server !== undefined
  return {
    'mcp.method.name': isMcp ? input.method : undefined,
    'mcp.protocol.version': request?.version,
    'mcp.session.id': request?.session,
    'mcp.resource.uri': input.resource?.uri,
    'jsonrpc.request.id': request?.id,
    'network.transport': 'tcp',
    'gen_ai.operation.name': input.tool && 'execute_tool',
    'gen_ai.tool.name': input.tool?.name,
    'gen_ai.prompt.name': input.prompt?.name,
    'gen_ai.agent.id': input.agent?.id,
  }
}

function decisionAttributes({ decision_id, input, result, enforced }: DecisionRecord): Attributes {
  return {
    'remit.decision.id': decision_id,
    'remit.decision.outcome': result.outcome,
    'remit.decision.rules': result.reasons.map(({ rule }) => rule),
    'remit.decision.enforced': enforced,
    'remit.upstream': input.server,
    'remit.run': input.run,
    'user.id': input.user,
  }
}

function end(span: Span, errorType: string | undefined): void {
  if (errorType) span.setAttribute('error.type', errorType).setStatus({ code: SpanStatusCode.ERROR })
  span.end()
}
