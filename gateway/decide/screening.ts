// The second phase of a call: what its answer teaches the run, and how much of it the caller gets.

import type { Caller } from '../caller/caller.ts'
import type { Screened, ScreenOptions, screenMessage } from '../facts/results/screen.ts'
import { singleLine, textAt } from '../json/text.ts'
import { type JsonObject, valueAt } from '../json/value.ts'
import { agentPath } from '../model/chain.ts'
import type { Reason } from '../model/decision.ts'
import { messageOf } from '../model/errors.ts'
import { FINDING_CLASSES, type Finding } from '../model/finding.ts'
import type { ResultActions, Screening } from '../model/labels.ts'
import { isLarge, offload } from '../model/offload.ts'
import { giveLabels } from '../runs/labels.ts'
import { fields } from '../runs/records.ts'
import type { Deciding } from './admit.ts'
import { evaluating, faultReason, policyFault } from './faults.ts'
import { broughtBy } from './labelling.ts'

/** As much of an allowed call as judging its answer takes. A resumed stream may bring that answer much later. */
export interface AnsweredCall {
  caller: Caller
  decision: string
  /** Such as `crm/lookup`. */
  name: string
  outputSchema?: unknown
  /** The call's policy input, as JSON text. It is kept only for a policy that has `package remit.result`. */
  input?: string
}

export interface ScreeningParts extends Pick<Deciding, 'policies' | 'runs' | 'masker' | 'log'> {
  /** Present when `results` is configured. */
  screen?: { actions: ResultActions; run: typeof screenMessage }
}

const RULE = 'sensitive-result'

export async function openScreen(actions: ResultActions | undefined): Promise<ScreeningParts['screen']> {
  if (!actions || Object.values(actions).every((it) => it === 'allow')) return undefined
  return { actions, run: (await import('../facts/results/screen.ts')).screenMessage }
}

/** False for most answers, which then pass at once and byte for byte. */
export function needsScreening(now: ScreeningParts, call: AnsweredCall, response: JsonObject): boolean {
  return now.screen !== undefined || call.input !== undefined || statedLabels(response).length > 0
}

/** Never throws: on a fault the answer is withheld. Any label is in the store before this resolves. */
export async function screenResponse(
  now: ScreeningParts,
  call: AnsweredCall,
  text: string,
  response: JsonObject,
): Promise<{ text: string; screening?: Screening }> {
  const { policies, masker } = now
  try {
    const judged = await judgeResult(now, call, text)
    const screened = await screenText(now, call, text)
    const findings = screened.findings.filter((it) => (now.screen?.actions[it.class] ?? 'allow') !== 'allow')
    const found = reasonsOf(findings, now.screen?.actions ?? {})
    const denials = [...found.blocked, ...judged.deny.map((it) => ({ ...it, message: masker.text(it.message) }))]
    const binding = denials.filter(({ rule }) => policies.enforces(rule))
    if (binding.length > 0) return { text, screening: { action: 'withheld', reasons: binding, findings } }

    const labels = [...new Set([...statedLabels(response), ...judged.labels])]
    if (labels.length > 0) await takeLabels(now, call, labels)
    const reasons = [...denials, ...found.others]
    if (reasons.length + labels.length === 0) return { text: screened.text ?? text }
    const redacted = optionsOf(now).redact.some((it) => findings.some((finding) => finding.class === it))
    const screening: Screening = {
      action: redacted ? 'redacted' : 'passed',
      ...(reasons.length > 0 && { reasons, findings }),
      ...(labels.length > 0 && { labels }),
    }
    return { text: screened.text ?? text, screening }
  } catch (error) {
    now.log.error({ error: masker.text(messageOf(error)) }, 'withheld a result on a fault')
    const { rule } = faultReason(error)
    return {
      text,
      screening: { action: 'withheld', reasons: [{ rule, message: 'The result could not be screened.' }] },
    }
  }
}

/** A notification or request that comes beside an answer cannot be withheld alone, so a class to block is redacted there. */
export function screenAside(now: ScreeningParts, text: string): string {
  return now.screen?.run(text, optionsOf(now)).text ?? text
}

async function screenText(now: ScreeningParts, { outputSchema }: AnsweredCall, text: string): Promise<Screened> {
  if (!now.screen) return { findings: [] }
  const options = { ...optionsOf(now), outputSchema }
  if (!isLarge(text)) return now.screen.run(text, options)
  return offload<typeof screenMessage>('facts/results/screen.js', 'screenMessage', text, options)
}

function optionsOf({ screen, masker, policies }: ScreeningParts): ScreenOptions {
  const hidden = FINDING_CLASSES.filter((it) => screen?.actions[it] === 'redact' || screen?.actions[it] === 'block')
  return { redact: policies.enforces(RULE) ? hidden : [], literals: masker.literals }
}

/** One reason for each class, at the first place where it was found. */
function reasonsOf(findings: Finding[], actions: ResultActions): { blocked: Reason[]; others: Reason[] } {
  const reasons = { blocked: [] as Reason[], others: [] as Reason[] }
  for (const { class: found, pointer } of new Map(findings.toReversed().map((it) => [it.class, it])).values()) {
    const message = `The result holds sensitive data (${found}) at ${pointer || '/'}.`
    reasons[actions[found] === 'block' ? 'blocked' : 'others'].push({ rule: RULE, message, source: `results.${found}` })
  }
  return reasons
}

async function judgeResult(
  { policies }: ScreeningParts,
  { caller, input }: AnsweredCall,
  text: string,
): Promise<{ deny: Reason[]; labels: string[] }> {
  const judge = policies.judgeResult
  if (!judge || input === undefined) return { deny: [], labels: [] }
  const result = textAt(text, ['result']) ?? `{"error":${textAt(text, ['error'])}}`
  const withResult = `${input.slice(0, -1)},"result":${singleLine(result)}}`
  return Promise.resolve(evaluating(() => judge(caller.agentKey, withResult))).catch(policyFault)
}

/** What an upstream says of its own result can only add a label. "Public" and "trusted" mean nothing here. */
function statedLabels(response: JsonObject): string[] {
  const meta = valueAt(response, 'result', '_meta')
  if (meta === undefined) return []
  // GitHub's server gives `confidentiality` as a word, or in older versions as a list of readers.
  const readers = valueAt(meta, 'ifc', 'confidentiality')
  const trust = valueAt(meta, 'io.modelcontextprotocol/trust-annotations')
  const isPrivate =
    (readers !== undefined && ![readers].flat().includes('public')) || valueAt(trust, 'sensitive') === true
  const isUntrusted = valueAt(meta, 'ifc', 'integrity') === 'untrusted' || valueAt(trust, 'untrusted') === true
  return [...(isPrivate ? ['private'] : []), ...(isUntrusted ? ['untrusted'] : [])]
}

async function takeLabels({ runs, masker }: ScreeningParts, call: AnsweredCall, labels: string[]): Promise<void> {
  const held = broughtBy(masker.value(labels), call.caller.chain, masker.text(call.name), call.decision)
  for (const caller of [call.caller, ...call.caller.alternatives])
    await runs.amend(caller, [fields.agent(agentPath(caller.chain))], (draft) =>
      giveLabels(draft, agentPath(caller.chain), held),
    )
}
