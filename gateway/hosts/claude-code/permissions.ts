// The user's own `permissions` in Claude Code's settings.
import { join } from 'node:path'
import { valueAt } from '../../json/value.ts'
import { fitsPattern } from '../../model/pattern.ts'
import { readJsonIfThere } from '../disk.ts'
import type { Folders } from '../event.ts'

/** The rules of one list, from the user's, the project's and the local settings. */
export function permissionRules(list: 'allow' | 'ask' | 'deny', { projectDir, configDir }: Folders): string[] {
  const files = [
    ...(configDir ? [join(configDir, 'settings.json')] : []),
    ...(projectDir ? ['settings.json', 'settings.local.json'].map((name) => join(projectDir, '.claude', name)) : []),
  ]
  return files
    .flatMap((file) => valueAt(readJsonIfThere(file), 'permissions', list))
    .filter((rule) => typeof rule === 'string')
}

/** Whether the rules name a call: its tool, its MCP server, or each plain command of its shell line. */
export function rulesCover(rules: string[], tool: string, command?: unknown): boolean {
  if (rules.some((rule) => fitsPattern(rule, tool) || (rule.startsWith('mcp__') && tool.startsWith(`${rule}__`))))
    return true
  if (typeof command !== 'string' || /[`<(]/.test(command)) return false
  const patterns = rules.flatMap((rule) => (rule.startsWith(`${tool}(`) ? rule.slice(tool.length + 1, -1) : []))
  return command
    .replaceAll('2>&1', '')
    .split(/[;&|\n]+/)
    .map((part) => part.trim())
    .every(
      (part) =>
        part === '' ||
        patterns.some((it) => fitsPattern(it, part) || fitsPattern(it.replace(/[: ]\*$/, ' *'), `${part} `)),
    )
}
