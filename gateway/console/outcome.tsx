import type { JSX } from 'preact'
import type { Entry } from '../observe/shapes.ts'
import { plain } from './wording.ts'

const SHAPES = {
  allow: 'M5 8.2l2 2 4-4.4',
  deny: 'M5.5 5.5l5 5m0-5l-5 5',
  ask: 'M6.3 5.3v5.4m3.4-5.4v5.4',
  admin: 'M4.5 8h7m-2.8-2.8l2.8 2.8-2.8 2.8',
}

export function outcomeName({ outcome, observed, approved, prompted, by }: Entry): string {
  if (outcome === 'admin') return `By ${plain(by ?? 'an operator')}`
  if (outcome === 'allow') return approved ? 'Allowed by approval' : 'Allowed'
  if (prompted) return 'Asked in the host'
  if (observed) return outcome === 'deny' ? 'Would be refused' : 'Would be held'
  return outcome === 'deny' ? 'Refused' : 'Held for approval'
}

export function OutcomeMark({ entry }: { entry: Entry }): JSX.Element {
  return (
    <svg class={`mark ${entry.outcome}`} viewBox="0 0 16 16" role="img" aria-label={outcomeName(entry)}>
      <circle cx="8" cy="8" r="8" />
      <path d={SHAPES[entry.outcome]} />
    </svg>
  )
}

/** How the upstream answered. */
export function ending({ ended }: Entry): string | undefined {
  if (!ended) return undefined
  const time = ended.ms < 1000 ? `${Math.max(1, Math.round(ended.ms))} ms` : `${(ended.ms / 1000).toFixed(1)} s`
  return ended.outcome === 'ok' ? time : `${ended.outcome}, ${time}`
}
