import type { Logger } from '../model/runtime.ts'

/** The operational log, as JSON lines. `console` ignores a stderr that has gone, which must not stop a gateway. */
export function stderrLog(): Logger {
  const at = (level: keyof Logger) => (fields: Record<string, unknown>, msg: string) =>
    console.error('%s', JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg }))
  return { info: at('info'), warn: at('warn'), error: at('error') }
}
