// The command line that a host runs in place of one that must be confined.
import { join } from 'node:path'
import { valueAt } from '../../json/value.ts'
import { CONFINE_VARIABLE, type ConfineOrder } from '../../model/confinement.ts'
import { shellQuote } from '../../model/text.ts'
import { isRemitHook, readJsonIfThere } from '../disk.ts'

/** Linux takes at most 128 KiB in one argument, and the line holds the command twice. */
export const MAX_CONFINED_BYTES = 24 * 1024

/**
 * The wrapper's one argument is the command, and what it may write is in a variable. So a user can safely allow the
 * wrapper with any arguments. The command also follows the `exit`, where it never runs: the host still checks it against
 * the user's own rules, wherever those are set.
 */
export function confinedLine(wrapper: string, command: string, order: ConfineOrder, viaEnv = false): string {
  const isDefault = order.limits.some((limit) => limit.sealed) && !order.scratch?.length
  const setting = `${CONFINE_VARIABLE}=${JSON.stringify(order)}`
  const prefix = viaEnv ? `env ${shellQuote(setting)} ` : `${CONFINE_VARIABLE}=${shellQuote(JSON.stringify(order))} `
  return `${isDefault ? '' : prefix}${shellQuote(wrapper)} ${shellQuote(command)}\nexit\n${command}`
}

/** Whether these settings have another hook for the tool. If that one rewrites the command too, the host may run its version. */
export function hasOtherHook(folder: string | undefined, files: string[], tool: string): boolean {
  const groups = files.flatMap(
    (file) => (folder && valueAt(readJsonIfThere(join(folder, file)), 'hooks', 'PreToolUse')) || [],
  )
  return groups.some((group) => {
    // Any pattern but a plain name, or one for MCP tools, is taken to fit.
    const applies = String(valueAt(group, 'matcher') ?? '')
      .replace(/\([^()]*\)/g, '.')
      .split('|')
      .some((it) => it === tool || !/^(\w+|mcp__.*)$/.test(it))
    return applies && ![valueAt(group, 'hooks') ?? []].flat().every(isRemitHook)
  })
}
