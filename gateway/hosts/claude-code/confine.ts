import { join } from 'node:path'
import { isCommand } from '../../facts/leading-words.ts'
import type { CommandWord } from '../../model/changes.ts'
import { fitsPattern } from '../../model/pattern.ts'
import { confinedLine, hasOtherHook } from '../confine/command.ts'
import type { Confining } from '../hook-json.ts'
import { permissionRules, rulesCover } from './permissions.ts'

/** The user's rules are written for the command as the agent gave it, so they are applied to that first. */
export const confine: Confining = ({ wrapper, tool, command, commands, folders }) => {
  const { configDir, projectDir } = folders
  const names = (list: 'deny' | 'ask'): boolean =>
    permissionRules(list, folders).some((it) => namesAny(it, tool, command, commands))
  const otherHook =
    hasOtherHook(configDir, ['settings.json'], tool) ||
    hasOtherHook(projectDir && join(projectDir, '.claude'), ['settings.json', 'settings.local.json'], tool)
  if (otherHook || names('deny')) return undefined
  // Claude Code would ask about the wrapper, though the user has allowed the command.
  const allow = names('ask') ? [] : permissionRules('allow', folders)
  const texts = commands.map((words) => words.map(({ text }) => text).join(' ').replace(/[`<(;&|\n]/g, ' '))
  const eachAllowed = texts.length > 0 && texts.every((text) => text.trim() && rulesCover(allow, tool, text))
  return (order) => ({
    command: confinedLine(wrapper, command, order),
    // Redirections are not among the simple commands, and only a sealed one makes them harmless.
    allowed: order.limits.some((limit) => limit.sealed) ? eachAllowed : rulesCover(allow, tool, command),
  })
}

function namesAny(rule: string, tool: string, line: string, commands: CommandWord[][]): boolean {
  if (!rule.startsWith(`${tool}(`)) return fitsPattern(rule, tool)
  const pattern = rule.slice(tool.length + 1, -1)
  const start = pattern.replace(/[: ]\*$/, '')
  const texts = [line, ...commands.map((words) => words.map(({ text }) => text).join(' '))]
  if (start !== pattern && !start.includes('*')) return commands.some((words) => isCommand(words, start))
  return texts.some((text) => fitsPattern(start, text) || (start !== pattern && fitsPattern(`${start} *`, text)))
}
