import { askAdmin } from '../admin-client.ts'
import { grantOf } from '../grant.ts'
import type { AdminOptions, GrantOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { usage } from '../wording.ts'

export async function narrow(run: string, options: AdminOptions & GrantOptions): Promise<void> {
  const grant = grantOf(options)
  if (!grant) throw usage('Say what to narrow it to, such as --access read.')
  const { id } = await askAdmin<{ id: string }>(options, 'POST', ['runs', run, 'narrowings'], { grant })
  if (options.json) printJson({ id })
  else print(`Narrowing ${id} now binds the whole run: ${JSON.stringify(grant)}`)
}
