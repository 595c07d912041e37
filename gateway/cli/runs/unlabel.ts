import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'

export async function unlabel(run: string, label: string, agent: string[], options: AdminOptions): Promise<void> {
  const query = new URLSearchParams(agent.map((id): [string, string] => ['agent', id]))
  await askAdmin(options, 'DELETE', ['runs', run, 'labels', label], undefined, agent.length > 0 ? `?${query}` : '')
  if (options.json) printJson({ label, removed: true })
  else print(`Removed ${label} from ${agent.length > 0 ? agent.join(' > ') : 'every agent of the run'}.`)
}
