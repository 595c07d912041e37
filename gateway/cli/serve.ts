import { isatty } from 'node:tty'
import { setFlagsFromString } from 'node:v8'
import { loadConfig } from '../config/load.ts'
import { createGateway, type Gateway } from '../server.ts'
import type { ConfigOptions } from './options.ts'
import { printError } from './output.ts'

export async function serve({ config: file }: ConfigOptions): Promise<void> {
  const config = loadConfig(file)
  const atTerminal = process.stderr.isTTY
  let gateway: Gateway | undefined
  // The handlers are set before the start, so that an early signal still stops the stdio servers.
  const stopped = new Promise((resolve) => {
    process.on('SIGTERM', resolve).on('SIGINT', resolve)
    process.on('SIGHUP', () => {
      // A terminal whose window was closed sends it too, and is then a terminal no more.
      if (atTerminal && !isatty(2)) return resolve(undefined)
      gateway?.reopenLog()
      // The gateway logs a configuration that it refuses.
      gateway?.reload().catch(() => {})
    })
  })
  gateway = await createGateway(config, { watch: { file } })
  keepHeapSmall()
  const { url, adminUrl, healthUrl } = gateway
  const routes = Object.keys(config.upstreams).map((name) => `${url}/mcp/${name}`)
  const signIn = `${adminUrl}/console/`
  if (atTerminal) {
    // The operator knows a token that they chose, and would not expect to see it printed.
    const consoleUrl = config.admin.token ? signIn : gateway.consoleUrl
    const places = [...routes.map((it) => `MCP      ${it}`), `admin    ${adminUrl}`, `console  ${consoleUrl}`]
    printError([`Remit is listening on ${url}`, ...places].join('\n  '))
  } else {
    const fields = { url, admin_url: adminUrl, health_url: healthUrl, console_url: signIn, routes, mode: config.mode }
    printError(JSON.stringify({ level: 'info', time: new Date().toISOString(), ...fields, msg: 'listening' }))
  }
  await stopped
  await gateway.close()
}

/** Call this only after the start, because a changed flag makes Node compile its own modules afresh. */
function keepHeapSmall(): void {
  // Where memory is plentiful, V8 lets garbage grow to three times what is in use.
  setFlagsFromString('--heap-growing-percent=50')
  // One slow burst would have every later request made in the old heap.
  setFlagsFromString('--no-allocation-site-pretenuring')
  // This thread keeps the young heap that it was given. The flag would also overrule each worker's smaller one.
  setFlagsFromString('--max-semi-space-size=0')
}
