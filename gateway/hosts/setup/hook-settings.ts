// The `hooks` key of a host's settings, which has one shape in Claude Code and Codex.
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { isObject, type JsonObject, valueAt } from '../../json/value.ts'
import { shellQuote } from '../../model/text.ts'
import { isRemitHook } from '../disk.ts'
import type { HookClient } from './connection.ts'
import { objectAt } from './json-file.ts'

/** This very installation, whatever PATH holds when the host runs. */
export const REMIT_COMMAND: string[] = [process.execPath, fileURLToPath(new URL('../../cli/bin.cjs', import.meta.url))]

/** What the user can type in any terminal. Under npx, PATH has folders that their other terminals lack. */
export function typedCommand(): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((it) => !it.includes('node_modules'))
  const found = folders.some((folder) => existsSync(join(folder, 'remit')))
  return found ? 'remit' : `node ${shellQuote(REMIT_COMMAND[1] ?? '')}`
}

/** The hook gives up, and blocks, long before this. */
const TIMEOUT_SECONDS = 60

/** `events` maps each event to the tools that it is wanted for, or to undefined for all. */
export function hooksFor(host: string, events: Record<string, string | undefined>, connectionFile: string): JsonObject {
  const command = [...REMIT_COMMAND, 'hook', host, '--connection', connectionFile].map(shellQuote).join(' ')
  const { blockingEvents }: HookClient = createRequire(import.meta.url)(`../${host}/hook.cjs`)
  const groupsOf = (event: string, matcher: string | undefined): object[] => {
    // Older hosts ignore `onFailure` and block only on exit code 2, which a crash or a missing program does not give.
    const blocking = blockingEvents.includes(event) && {
      command: `${command} || exit 2`,
      onFailure: 'block',
    }
    const hook = { type: 'command', command, timeout: TIMEOUT_SECONDS, ...blocking }
    return [{ ...(matcher && { matcher }), hooks: [hook] }]
  }
  return Object.fromEntries(Object.entries(events).map(([event, matcher]) => [event, groupsOf(event, matcher)]))
}

export function hasHooks(settings: JsonObject): boolean {
  return Object.values(objectAt(settings, 'hooks')).flatMap(hooksIn).some(isRemitHook)
}

/** Adds hooks after the user's own, whose positions Codex's trust depends on. */
export function withHooks(settings: JsonObject, hooks: JsonObject): JsonObject {
  const kept = objectAt(withoutHooks(settings), 'hooks')
  const added = Object.entries(hooks).map(([event, groups]) => [event, [kept[event] ?? [], groups].flat()])
  return { ...settings, hooks: { ...kept, ...Object.fromEntries(added) } }
}

export function withoutHooks(settings: JsonObject): JsonObject {
  if (!isObject(settings.hooks)) return settings
  const events = Object.entries(settings.hooks).flatMap(([event, groups]) => {
    if (!Array.isArray(groups) || groups.length === 0) return [[event, groups]]
    const kept = groups.flatMap((group) => {
      if (!Array.isArray(group?.hooks) || !group.hooks.some(isRemitHook)) return [group]
      const hooks = group.hooks.filter((hook: unknown) => !isRemitHook(hook))
      return hooks.length > 0 ? [{ ...group, hooks }] : []
    })
    return kept.length > 0 ? [[event, kept]] : []
  })
  const { hooks: _, ...others } = settings
  return events.length > 0 ? { ...settings, hooks: Object.fromEntries(events) } : others
}

/** The events whose hook is not in the settings as it would be installed now. */
export function missingHooks(settings: JsonObject, hooks: JsonObject): string[] {
  const commandsOf = (groups: unknown): unknown[] => hooksIn(groups).map((hook) => valueAt(hook, 'command'))
  const present = objectAt(settings, 'hooks')
  return Object.keys(hooks).filter((event) => !commandsOf(present[event]).includes(commandsOf(hooks[event])[0]))
}

function hooksIn(groups: unknown): unknown[] {
  return Array.isArray(groups) ? groups.flatMap((group) => group?.hooks ?? []) : []
}
