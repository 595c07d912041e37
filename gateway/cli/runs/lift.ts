import { RemitError } from '../../model/errors.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { usage } from '../wording.ts'
import { fetchRun } from './show.ts'

export async function lift(reference: string, named: string | undefined, options: AdminOptions): Promise<void> {
  const run = await fetchRun(reference, options)
  const inForce = run.narrowings.filter((it) => !it.lifted_at)
  const id = named ?? (inForce.length === 1 ? inForce[0]?.id : undefined)
  if (id === undefined && inForce.length === 0) throw new RemitError('not-found', 'This run has no narrowing in force.')
  if (id === undefined) {
    throw usage(
      `Name the narrowing to lift:\n${inForce.map((it) => `  ${it.id}  ${JSON.stringify(it.grant)}`).join('\n')}`,
    )
  }
  await askAdmin(options, 'DELETE', ['runs', run.id, 'narrowings', id])
  if (options.json) printJson({ id, lifted: true })
  else print(`Lifted ${id}. Sub-agents that were launched under it keep it.`)
}
