import { stringifyExact } from '../../json/exact.ts'
import type { Approval } from '../../model/approval.ts'
import { showInvisible } from '../../model/invisible.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { print } from '../output.ts'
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
    print(showInvisible(stringifyExact(answer, 2)))
    return
  }
  for (const approval of answer.approvals) {
    print(
      `${approval.id}  ${approval.status}${approval.scope === 'agent' ? ' for the agent' : ''}, expires ${relativeTime(approval.expires_at)}`,
    )
    const rows = [
      ['  user said', approval.instruction ?? '-'],
      [
        '  agent',
        `${approval.agent.join(' > ')}${approval.type ? ` (${approval.type})` : ''}, in run ${approval.run} of ${approval.user}`,
      ],
      ['  its task', approval.task ?? '-'],
      ['  wants', `${approval.action} ${stringifyExact(approval.arguments) ?? ''}`],
      ...approval.reasons.map(({ rule, message }) => ['  held by', `${rule}: ${message}`]),
      ...(approval.cut ? [['  not shown', `${approval.cut} characters of the arguments`]] : []),
      ...(approval.by ? [['  answered', `by ${approval.by}${approval.reason ? `: ${approval.reason}` : ''}`]] : []),
      [],
    ]
    printTable(rows.map((row) => row.map(showInvisible)))
  }
  print(answer.approvals.length > 0 ? 'Answer with: remit approvals approve|deny ID' : 'Nothing is waiting.')
}
