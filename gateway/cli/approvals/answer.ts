import type { Approval } from '../../model/approval.ts'
import { askAdmin } from '../admin-client.ts'
import type { AdminOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { relativeTime } from '../wording.ts'

export async function answer(
  id: string,
  approve: boolean,
  options: AdminOptions & { scope: Approval['scope']; reason?: string },
): Promise<void> {
  const { approval, obstacles = [] } = await askAdmin<{ approval: Approval; obstacles?: string[] }>(
    options,
    'POST',
    ['approvals', id],
    {
      approve,
      scope: options.scope,
      reason: options.reason,
    },
  )
  const what =
    approval.scope === 'agent'
      ? 'every call that is held for the same reason'
      : `${approval.action}${approve ? ', once' : ''}`
  const sentence = `${approve ? 'Approved' : 'Denied'} for ${approval.agent.join(' > ')}: ${what}. This expires ${relativeTime(approval.expires_at)}.`
  if (options.json) printJson({ approval })
  else print(oneLine([sentence, ...obstacles].join(' ')))
}

export async function withdraw(id: string, options: AdminOptions): Promise<void> {
  const { approval } = await askAdmin<{ approval: Approval }>(options, 'DELETE', ['approvals', id])
  if (options.json) printJson({ approval })
  else print(oneLine(`Withdrawn. The next such call of ${approval.agent.join(' > ')} is held again.`))
}
