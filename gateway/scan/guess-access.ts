import type { Access } from '../model/grant.ts'

const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/))

const READS =
  words(`get list read search find fetch view show describe lookup browse inspect count status info tree diff
  logs history snapshot screenshot download whoami help docs`)
const ADDS = words('add create post send reply upload append insert fork star assign invite publish submit')
const CHANGES =
  words(`write update edit set delete remove drop merge push move rename close cancel dismiss mark manage run
  exec execute trigger apply replace reset clear purge revoke kill stop start restart deploy archive save put patch`)

/** For an MCP tool whose definition is not at hand. It only ever informs a report: the gateway never guesses. */
export function guessAccess(name: string): Access {
  const parts = name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]+/)
  const has = (verbs: ReadonlySet<string>): boolean => parts.some((part) => verbs.has(part))
  // After a leading verb the rest are nouns, as in get_workflow_run, unless the name joins two acts.
  const onlyReads = /^(get|list)$/.test(parts[0] ?? '') && !parts.includes('or') && !parts.includes('and')
  if (onlyReads) return 'read'
  if (has(CHANGES)) return 'destructive'
  return has(ADDS) ? 'write' : has(READS) ? 'read' : 'destructive'
}
