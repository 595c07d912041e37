import type { Webhooks } from '../observe/webhooks/delivery.ts'
import type { Runtime } from './runtime.ts'

/** Sends approvals to the webhook that is configured when each happens. Returns what stops it. */
export function notifyOfApprovals(runtime: Runtime, adminUrl: string): () => Promise<void> {
  const { events, clock, log } = runtime.current()
  let webhooks: Promise<Webhooks> | undefined
  events.on('approval', (change, approval) => {
    const { approvals, admin, decision_log } = runtime.current().config
    const { webhook } = approvals
    if (!webhook) return
    const url = `${admin.public_url ?? adminUrl}/console/#approval=${approval.id}`
    // A log that keeps only digests of arguments says that they must not leave the gateway.
    const shown = decision_log.arguments === 'digest' ? { ...approval, arguments: undefined, cut: undefined } : approval
    webhooks ??= import('../observe/webhooks/delivery.ts').then(({ Webhooks }) => new Webhooks(clock, log))
    void webhooks.then((it) => it.send(webhook, { type: `approval.${change}`, data: { ...shown, url } }))
  })
  return async () => (await webhooks)?.close()
}
