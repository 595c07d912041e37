import { join } from 'node:path'
import { isCommand } from '../../facts/leading-words.ts'
import type { CommandWord } from '../../model/changes.ts'
import { fitsPattern } from '../../model/pattern.ts'
import { confinedLine, hasOtherHook } from '../confine/command.ts'
import type { Confining } from '../hook-json.ts'
import { permissionRules, rulesCover } from './permissions.ts'
import { TOOLS } from './tools.ts'

/** The user's rules are written for the command as the agent gave it, so they are applied to that first. */
export const confine: Confining = ({ wrapper, tool, command, commands, folders }) => {
  // The wrapper's line is bash, and so is the shell that it starts.
  if (TOOLS[tool]?.language) return undefined
  const { configDir, projectDir } = folders
  const names = (list: 'deny' | 'ask'): boolean =>
    permissionRules(list, folders).some((it) => namesAny(it, tool, command, commands))
  const otherHook =
    hasOtherHook(configDir, ['settings.json'], tool) ||
    hasOtherHook(projectDir && join(projectDir, '.claude'), ['settings.json', 'settings.local.json'], tool)
  if (otherHook || names('deny')) return undefined
  // Claude Code would ask about the wrapper, though the user has allowed the command.
  const allow = names('ask') ? [] : permissionRules('allow', folders)
  const own = commands.filter(([first]) => !first?.wrapped)
  const isAllowed = (words: CommandWord[]): boolean => {
    const text = words.map((word) => word.text.replace(/[`<(;&|\n]/g, '_')).join(' ')
    return words[0]?.exact === true && text.trim() !== '' && rulesCover(allow, tool, text)
  }
  const eachAllowed =
    rulesCover(allow, tool, command) ||
    (own.some(isAllowed) && own.every((words) => isAllowed(words) || isFilter(words)))
  const toolAllowed = rulesCover(allow, tool)
  // Redirections, assignments and expansions are not among those words, and only sealing makes them harmless.
  const plain = !/[<>$`]|(^|[\s;&|(])\w+=/.test(command.replace(/2>&1|2?> ?\/dev\/null(?!\S)/g, ''))
  return (order) => ({
    command: confinedLine(wrapper, command, order),
    allowed: toolAllowed || (eachAllowed && (plain || order.limits.some((limit) => limit.sealed))),
  })
}

/** Claude Code runs these with no rule, as in `npm test | tail -20`. A word with a slash might name another folder's file. */
function isFilter([first, ...args]: CommandWord[]): boolean {
  return (
    first?.exact === true &&
    /^(head|tail|wc|grep)$/.test(first.text) &&
    args.every((it) => it.exact && !it.text.includes('/'))
  )
}

function namesAny(rule: string, tool: string, line: string, commands: CommandWord[][]): boolean {
  if (!rule.startsWith(`${tool}(`)) return fitsPattern(rule, tool)
  const pattern = rule.slice(tool.length + 1, -1)
  const start = pattern.replace(/[: ]\*$/, '')
  const texts = [line, ...commands.map((words) => words.map(({ text }) => text).join(' '))]
  if (start !== pattern && !start.includes('*')) return commands.some((words) => isCommand(words, start))
  return texts.some((text) => fitsPattern(start, text) || (start !== pattern && fitsPattern(`${start} *`, text)))
}
