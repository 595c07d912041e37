import { clipText } from '../../audit/entry.ts'
import type { AgentReport, Report } from '../../hosts/setup/report.ts'
import { oneLine } from '../output.ts'

const SHOWN_PER_AGENT = 10
const WORDS: Record<string, string> = { deny: 'refused', ask: 'asked  ', observed: 'observed' }

export function formatReport({ log, hooks_silent, limits, agents, troubles = [] }: Report): string {
  const said = limits.map(
    ({ words, grant, lifted }) =>
      `  ${words ? `You said "${words}"` : `Limit ${JSON.stringify(grant)}`}: ${lifted ? 'held until it was lifted' : 'still in force'}.`,
  )
  const lines = ['Remit:', ...said, ...agents.flatMap(linesOf)]
  if (hooks_silent) lines.push('  No hook event arrived. If the host ran any built-in tool, it was not checked.')
  else if (agents.length === 0) lines.push('  No tool was called.')
  return ['', ...[...lines, ...troubles.map((it) => `  ${it}`), `Decision log: ${log}`].map(oneLine)].join('\n')
}

function linesOf({ run, path, type, task, allowed, stopped }: AgentReport): string[] {
  const indent = '  '.repeat(path.length)
  const name = run ? [type, path.at(-1), task && `"${clipText(task, 60)}"`].filter(Boolean).join(' ') : 'unattributed'
  const did = Object.entries(allowed).map(([action, count]) => (count > 1 ? `${action} ×${count}` : action))
  const more = stopped.length - SHOWN_PER_AGENT
  return [
    indent + name,
    ...(did.length > 0 ? [`${indent}  allowed ${did.join(', ')}`] : []),
    ...stopped
      .slice(0, SHOWN_PER_AGENT)
      .map((it) => `${indent}  ${WORDS[it.outcome]} ${it.action} (${clipText(it.gist, 70)}) [${it.rules.join(', ')}]`),
    ...(more > 0 ? [`${indent}  and ${more} more`] : []),
  ]
}
