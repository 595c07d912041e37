import { EventEmitter } from 'node:events'
import { Masker } from '../../../gateway/audit/masker.ts'
import { Caller } from '../../../gateway/caller/caller.ts'
import { History } from '../../../gateway/observe/history/history.ts'
import { stderrLog } from '../../../gateway/observe/stderr-log.ts'

export const [AGENTS, DECISIONS] = [1000, 100_000]

/**
 * Admits a thousand sub-agents through the gateway, and has each make one real call. Copies of those records then go
 * straight into its history, since that many real calls would take a minute.
 */
export async function fillLargeRun(gateway) {
  const run = await gateway.startRun({ run: 'large', instruction: 'Read everything.', grant: { access: 'read' } })
  for (let i = 1; i <= AGENTS; i++) {
    const agent = await run.delegate({ agent: `reader-${i}`, type: 'Explore', task: `Read part ${i}` })
    const call = { tool: i === 777 ? 'host/Write' : 'host/Read', arguments: { file_path: `/data/${i}` } }
    await gateway.api(agent.token, 'POST', '/decide', call)
  }
  // A read stores what the gateway still has queued, so that the copies come after it.
  await gateway.admin('GET', '/console/runs')
  const records = gateway
    .decisions('tool')
    .map((record) => ({ record, line: `${JSON.stringify(record)}\n`, caller: callerIn(record) }))
  const events = new EventEmitter()
  const path = `${gateway.dir}/.remit/history.db`
  const history = new History({
    path,
    events,
    maxBytes: 2 ** 28,
    retention: 3600,
    onDropped() {},
    clock: Date.now,
    log: stderrLog(),
  })
  for (let i = 2 * AGENTS; i < DECISIONS; i++) events.emit('decided', records[i % AGENTS])
  history.close()
}

export const callerIn = ({ input }) => new Caller(input, new Masker('masked', []))
