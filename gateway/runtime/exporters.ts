// Starts what sends the gateway's observations elsewhere. Neither module is loaded unless it is asked for.

import type { Registry } from 'prom-client'
import type { LogKeeper } from '../audit/keeper.ts'
import { statePath } from '../config/state-dir.ts'
import type { LogUpload } from '../observe/log-upload.ts'
import type { Runtime } from './runtime.ts'

/** Returns the function that stops them. Call it after the log's last seal, so that the collector gets that too. */
export async function startExporters(
  runtime: Runtime,
  keeper: LogKeeper,
  registry: Registry,
): Promise<() => Promise<void>> {
  const { events, log, config, decisionLog } = runtime.current()
  const stopTraces = wantsTraces() ? await (await import('../observe/traces.ts')).exportTraces(events, log) : undefined
  const { file } = config.decision_log
  const settings = (): typeof config.decision_log.upload => runtime.current().config.decision_log.upload
  let upload: Promise<LogUpload> | undefined
  const startUpload = (): void => {
    if (upload || !file || !settings()) return
    keeper.mayRemove = () => false
    upload = import('../observe/log-upload.ts').then(async ({ LogUpload }) => {
      const started = await LogUpload.start({
        file,
        placeFile: statePath(config.state_dir, 'log-upload.json'),
        settings,
        registry,
        log,
      })
      keeper.mayRemove = (rotated) => started.hasSent(rotated)
      decisionLog.upload = started
      return started
    })
  }
  startUpload()
  events.on('reloaded', startUpload)
  await upload
  return async () => void (await Promise.all([stopTraces?.(), upload?.then((it) => it.close())]))
}

/** The SDK's default is to export to localhost. A gateway exports only when a variable says so. */
function wantsTraces(): boolean {
  const { OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER, OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT } =
    process.env
  if (OTEL_SDK_DISABLED?.toLowerCase() === 'true') return false
  if (OTEL_TRACES_EXPORTER) return /\botlp\b/i.test(OTEL_TRACES_EXPORTER)
  return Boolean(OTEL_EXPORTER_OTLP_ENDPOINT || OTEL_EXPORTER_OTLP_TRACES_ENDPOINT)
}
