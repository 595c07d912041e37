import type { Chain } from '../../model/chain.ts'
import type { Decision, Reason } from '../../model/decision.ts'
import { print } from '../output.ts'
import { printTable } from '../table.ts'

/** The outcome, and for each reason the link, setting or rule that gave it. */
export function printDecision({ outcome, reasons, warnings }: Decision, chain: Chain): void {
  const row = (label: string, { rule, source, message }: Reason): string[] => {
    const agent = chain[Number(/^chain\[(\d+)\]/.exec(source ?? '')?.[1])]?.agent
    return [`  ${label}`, rule, agent ? `${source} (${agent})` : (source ?? 'gateway'), message]
  }
  print(outcome)
  printTable([...reasons.map((it) => row(outcome, it)), ...warnings.map((it) => row('warn', it))])
}
