// How labels travel through a run's tree. They lie in each agent's own record, which every call reads already.
import { RemitError } from '../model/errors.ts'
import { type HeldLabel, joinLabels, MAX_LABELS } from '../model/labels.ts'
import type { Draft } from './draft.ts'
import { fields } from './records.ts'

type Path = readonly string[]
type Labelled = { labels?: readonly HeldLabel[] }

/**
 * Gives labels to an agent, and to each ancestor up to a quarantined one, since they will read its answer.
 * An agent that is not admitted yet is passed over: it will start with its parent's labels.
 */
export async function giveLabels(draft: Draft, path: Path, labels: readonly HeldLabel[]): Promise<void> {
  if (labels.length === 0) return
  const upward = path.map((_, i) => fields.agent(path.slice(0, path.length - i)))
  await draft.extend(upward)
  for (const field of upward) {
    const record = draft.get(field)
    if (!record?.admission) continue
    addLabels(draft, field, record, labels)
    if (record.admission.quarantine) return
  }
}

/** Gives labels to the whole run, for a message whose recipient is not known. */
export function giveLabelsToAll(draft: Draft, labels: readonly HeldLabel[]): void {
  const run = draft.get(fields.run)
  if (run) addLabels(draft, fields.run, run, labels)
}

/** Takes a label from these agents, which `draft` has read, and from the run as a whole. */
export function removeLabel(draft: Draft, paths: Path[], label: string): void {
  for (const field of [fields.run, ...paths.map(fields.agent)]) {
    const record = draft.get<Labelled>(field)
    const kept = record?.labels?.filter((it) => it.label !== label) ?? []
    if (kept.length !== (record?.labels?.length ?? 0))
      draft.put<object>(field, { ...record, labels: kept.length > 0 ? kept : undefined })
  }
}

function addLabels(draft: Draft, field: string, record: Labelled, labels: readonly HeldLabel[]): void {
  const held = record.labels ?? []
  const joined = joinLabels(held, labels)
  if (joined === held) return
  if (joined.length > MAX_LABELS)
    throw new RemitError('invalid-policy', `An agent would hold more than ${MAX_LABELS} labels.`)
  draft.put(field, { ...record, labels: joined })
  // A parallel call that finds the label writes nothing and goes ahead, so the label stays even if this call is refused.
  draft.limitUndoTo([fields.toolCalls])
}
