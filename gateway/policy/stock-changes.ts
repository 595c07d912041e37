// The part of the stock policy's input that says what a call changes. Only what some grant limits goes in.
import { posix } from 'node:path'
import { resolveLinks } from '../facts/disk.ts'
import { isCommand } from '../facts/leading-words.ts'
import type { Changes } from '../model/changes.ts'
import type { Grant } from '../model/grant.ts'

/** What the grants in force read of a call's changes. */
export interface Watched {
  paths: boolean
  commands: string[]
}

/** A grant as the policy reads it. `patterns` has its paths in the form in which writes are given. */
export type PathGrant = Grant & { patterns?: { allow?: string[]; deny?: string[] } }

/** Each `**` between two slashes doubles a pattern, so later ones are read as `*`. */
const MAX_GLOBSTARS = 2

export function watchChanges(grant: Grant, watched: Watched): PathGrant {
  const { write_paths: allow, deny_write_paths: deny, deny_commands: commands = [] } = grant
  watched.commands.push(...commands)
  if (!allow && !deny) return grant
  watched.paths = true
  const patterns = {
    allow: allow?.flatMap((pattern) => patternsOf(pattern, true)),
    deny: deny?.flatMap((pattern) => patternsOf(pattern, false)),
  }
  return { ...grant, patterns }
}

export function changesInput(changes: Changes, watched: readonly Watched[]): object {
  const { effects, writes, unplaced, commands = [], unread, opaque, confinable } = changes
  const phrases = new Set(watched.flatMap((it) => it.commands))
  const paths = watched.some((it) => it.paths)
  return {
    effects: effects.length > 0 ? effects : undefined,
    writes: paths ? writes.map((write) => ({ ...write, key: posix.join(write.path, '/') })) : undefined,
    unplaced,
    commands: [...phrases].filter((phrase) => commands.some((command) => isCommand(command, phrase))),
    unread,
    opaque,
    confinable,
  }
}

/** A pattern covers a path and all beneath it. So each ends in `/*`, and is matched against a path that ends in `/`. */
function patternsOf(pattern: string, grants: boolean): string[] {
  const segments = posix.resolve(pattern).split('/').slice(1)
  while (segments.length > 0 && /^\**$/.test(segments.at(-1) ?? '')) segments.pop()
  const wild = segments.findIndex((segment) => segment.includes('*'))
  const fixed = `/${segments.slice(0, wild < 0 ? undefined : wild).join('/')}`
  // An agent can replace what it was granted with a link, so only the links above that are followed. /tmp is one on macOS.
  const keepLast = grants && wild < 0 && segments.length > 1
  let found = [...new Set([fixed, resolveLinks(fixed, keepLast)])]
  let globstars = 0
  for (const segment of wild < 0 ? [] : segments.slice(wild)) {
    const longer = found.map((start) => posix.join(start, segment.replace(/\*+/g, '*')))
    found = segment === '**' && globstars++ < MAX_GLOBSTARS ? [...found, ...longer] : longer
  }
  return found.map((it) => posix.join(it, '*'))
}
