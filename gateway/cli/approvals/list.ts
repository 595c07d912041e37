import { stringifyExact } from '../../json/exact.ts'
import type { Approval } from '../../runs/approvals.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { relativeTime } from '../wording.ts'

export async function list(options: AdminOptions & { all?: boolean }): Promise<void> {
  const answer = await askAdmin<{ approvals: Approval[] }>(
    options,
    'GET',
    ['approvals'],
    undefined,
    options.all ? '?status=all' : '',
  )
  if (options.json) {
    printJson(answer)
    return
  }
  for (const approval of answer.approvals) {
    print(`${approval.id}  ${approval.status}, expires ${relativeTime(approval.expires_at)}`)
    printTable([
      ['  user said', approval.instruction ?? '-'],
      [
        '  agent',
        `${approval.agent.join(' > ')}${approval.type ? ` (${approval.type})` : ''}, in run ${approval.run} of ${approval.user}`,
      ],
      ['  its task', approval.task ?? '-'],
      ['  wants', `${approval.action} ${stringifyExact(approval.arguments) ?? ''}`],
      ...approval.reasons.map(({ rule, message }) => ['  held by', `${rule}: ${message}`]),
      [],
    ])
  }
  print(answer.approvals.length > 0 ? 'Answer with: remit approvals approve|deny ID' : 'Nothing is waiting.')
}
