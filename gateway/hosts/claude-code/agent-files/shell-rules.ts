import { classifyCommand } from '../../../facts/shell/index.ts'
import { HOST_SERVER } from '../../../model/action.ts'
import { TOOLS } from '../tools.ts'
import type { ToolRule } from './agent-file.ts'
import { isBuiltIn } from './tool-rules.ts'

const ANY_ARGUMENTS = /[: ]\*$/

/** The commands that `Bash(git diff:*)` entries allow, as globs. Undefined when `tools` does not limit Bash so. */
export function commandGlobs(tools: ToolRule[]): string[] | undefined {
  const specifiers = tools.filter((rule) => isBuiltIn(rule, 'Bash')).map((rule) => rule.specifier ?? '')
  if (specifiers.length === 0 || specifiers.includes('')) return undefined
  return specifiers.flatMap((specifier) => {
    const start = specifier.replace(ANY_ARGUMENTS, '')
    return start === specifier ? [specifier] : [start, `${start} *`]
  })
}

/** Whether all that `tools` names is reading, so that `git diff; rm x` can be refused although it fits a glob. */
export function onlyReads(tools: ToolRule[]): boolean {
  return tools.every((rule) => {
    const tool = rule.server === HOST_SERVER ? TOOLS[rule.name] : undefined
    const command = tool?.command && !tool.language && rule.specifier?.replace(/:?\*$/, '')
    return isBuiltIn(rule, 'Agent') || (command ? classifyCommand(command) : tool)?.access === 'read'
  })
}
