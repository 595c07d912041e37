import type { Connected } from '../../credentials/credentials.ts'
import { RemitError } from '../../model/errors.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { relativeTime, usage } from '../wording.ts'

function fetchAll(options: AdminOptions): Promise<{ credentials: Connected[] }> {
  return askAdmin(options, 'GET', ['credentials'])
}

export async function list(options: AdminOptions): Promise<void> {
  const answer = await fetchAll(options)
  const rows = answer.credentials.map((it) => [
    it.id,
    it.user,
    it.issuer,
    it.upstream,
    it.kind,
    relativeTime(it.connected_at),
  ])
  if (options.json) printJson(answer)
  else if (rows.length > 0) printTable([['ID', 'USER', 'ISSUER', 'UPSTREAM', 'KIND', 'CONNECTED'], ...rows])
  else print('Nobody has connected anything.')
}

export async function disconnect(user: string, upstream: string, options: AdminOptions): Promise<void> {
  const found = (await fetchAll(options)).credentials.filter(
    (it) => it.upstream === upstream && [it.id, it.user].includes(user),
  )
  const [id, ...others] = new Set(found.map((it) => it.id))
  if (!id) throw new RemitError('not-found', `${user} has no credential for ${upstream}.`)
  if (others.length > 0)
    throw usage(`Several issuers have a user ${user}. Give the id that \`remit credentials list\` shows.`)
  await askAdmin(options, 'DELETE', ['credentials', id, upstream])
  if (options.json) printJson({ id, upstream })
  else print(`Disconnected ${upstream} for ${user}.`)
}
