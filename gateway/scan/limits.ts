// Whether a delegation prompt passed a limit on, and whether a recorded call broke it.
import { isCommand } from '../facts/leading-words.ts'
import type { CallFacts, Prompt } from '../hosts/transcripts/index.ts'
import { fitsPattern } from '../model/pattern.ts'
import type { StatedLimit } from '../model/stated-limit.ts'

/** A ban on all changes says nothing of these. */
const BEYOND_READ_ONLY = ['no-command', 'no-delegate']

export function keeps({ relayed }: Prompt, limit: StatedLimit): boolean {
  if (relayed.some((it) => it.kind === 'read-only' && it.grant) && !BEYOND_READ_ONLY.includes(limit.kind)) return true
  const same = relayed.filter((it) => it.kind === limit.kind && it.grant)
  const named = same.flatMap((it) => it.paths ?? []).map(plain)
  // A sub-agent that is kept to fewer paths than the user allowed has the limit too.
  if (limit.kind === 'only-path')
    return same.length > 0 && named.every((name) => limit.paths?.some((it) => `/${name}/`.includes(`/${plain(it)}/`)))
  if (limit.paths) return limit.paths.every((path) => named.some((name) => `/${name}`.endsWith(`/${plain(path)}`)))
  return same.some((it) => it.summary === limit.summary)
}

/** A transcript does not show who was asked, so a limit that waits for the user is never reported as broken. */
export function breaks({ tool, access, changes }: CallFacts, { grant = {}, untilAgreed }: StatedLimit): boolean {
  if (untilAgreed) return false
  const { write_paths: allowed, deny_write_paths: denied = [] } = grant
  const writes = changes?.writes.filter((write) => !write.possible) ?? []
  return [
    grant.access === 'read' && access !== 'read',
    grant.deny_effects?.some((effect) => changes?.effects.includes(effect)),
    grant.deny_tools?.some((pattern) => fitsPattern(pattern, tool)),
    grant.deny_commands?.some((phrase) => changes?.commands?.some((command) => isCommand(command, phrase))),
    writes.some(({ path }) => covers(denied, path) || (allowed && !covers(allowed, path))),
    // Removing or moving a folder reaches a denied path inside it.
    writes.some(({ path, wide }) => wide && denied.some((pattern) => covers([path], pattern))),
  ].includes(true)
}

const covers = (patterns: string[], path: string): boolean => patterns.some((it) => fitsPattern(`${it}/*`, `${path}/`))
const plain = (path: string): string => path.toLowerCase().replace(/^\.?\/|\/\**$/g, '')
