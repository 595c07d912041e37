import type { Store } from '../store/store.ts'
import type { RunDirectory, RunSummary } from './directory.ts'
import { fields, RUN_SPACE } from './records.ts'

export type RunLookup = (id: string) => Promise<RunSummary | undefined>

/** By id alone. The directory would search every run by name for one that is not there, as a wholly refused run is not. */
export function runLookup(store: Store, directory: RunDirectory): RunLookup {
  return async (id) => {
    const [known] = await store.read(RUN_SPACE + id, [fields.runDescription])
    return known === undefined ? undefined : directory.find(id)
  }
}
