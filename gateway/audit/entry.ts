import { ExactNumber } from '../json/exact.ts'
import type { Link } from '../model/chain.ts'
import type { InputDocument } from '../model/policy-input.ts'
import type { DecisionRecord } from './records.ts'

/** A decision's `input`, when a valid token said who was calling. */
export type AttributedInput = InputDocument & { issuer: string; user: string; run: string; chain: Link[] }

export function isAttributed(input: InputDocument): input is AttributedInput {
  return input.chain !== undefined
}

/** Opening a connection or listing tools, when it was allowed: most of a log, and of no interest to a reader. */
export function isRoutine(record: DecisionRecord): boolean {
  const { kind } = record.input
  return record.result.outcome === 'allow' && (kind === 'list' || kind === 'session')
}

/** What was asked for, in a few words. */
export function describeAction({ tool, resource, prompt, launch, control, method, kind }: InputDocument): string {
  if (tool) return `${tool.server}/${tool.name}`
  if (resource) return `resource ${resource.server}/${resource.uri}`
  if (prompt) return `prompt ${prompt.server}/${prompt.name}`
  if (launch) return `launch ${launch.agent}`
  if (control?.connect) return `connect ${control.connect}`
  if (control?.disconnect) return `disconnect ${control.disconnect}`
  if (control?.start) return 'start or renew the run'
  if (control?.narrow) return 'narrow the run'
  if (control?.lift) return `lift ${control.lift.join(', ')}`
  if (control?.end) return `end ${control.end.at(-1) ?? 'the run'}`
  return method ?? kind
}

const GIST_LENGTH = 120

/** The first few plain arguments, which usually tell one call of a tool from the next. */
export function gistOf({ arguments: args, launch, control }: InputDocument): string {
  if (control?.narrow) return clipText(JSON.stringify(control.narrow), GIST_LENGTH)
  let gist = String(launch?.task ?? '')
  for (const key in args) {
    if (gist.length > GIST_LENGTH) break
    const value = args[key]
    if (typeof value !== 'object' || value instanceof ExactNumber)
      gist += `${gist && ', '}${key}: ${String(value).slice(0, GIST_LENGTH)}`
  }
  return clipText(gist, GIST_LENGTH)
}

export function clipText(text: string, length: number): string {
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).toWellFormed()
}
