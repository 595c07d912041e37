import { resolve } from 'node:path'
import type { JsonObject } from '../../../json/value.ts'
import { RemitError } from '../../../model/errors.ts'
import { plainName } from '../../mcp-names.ts'
import { findFlag } from '../../setup/arguments.ts'
import type { Installer } from '../../setup/installer.ts'
import { objectAt, stringsAt } from '../../setup/json-file.ts'
import { literal, proxyBypass, sortServers } from '../../setup/servers.ts'
import { inspect, install, uninstall } from './install.ts'
import { askHermes, bundleIn, settingsOf } from './plugin.ts'

export const installer: Installer = {
  name: 'hermes',
  program: 'hermes',
  pattern: /(^|\/)hermes$/,
  scope: 'user',
  resumeArgs: (session) => ['--resume', session],
  install,
  uninstall,
  inspect,
  async findServers(command) {
    // Python's argparse takes any unambiguous start of a flag.
    const off = command?.args.find(
      (it) => it.length > 3 && findFlag(command.args, [it]) && '--safe-mode'.startsWith(it),
    )
    if (off) throw new RemitError('invalid-usage', `${off} turns plugins off, so tools would go unchecked. Remove it.`)
    const { servers } = await askHermes(command)
    const names = Object.keys(servers).filter(
      (it) => !/^(false|0|no|off)$/i.test(String(objectAt(servers, it).enabled)),
    )
    return sortServers(
      names.map((name) => {
        const entry = objectAt(servers, name)
        const twin = names.find((it) => it !== name && plainName(it) === plainName(name))
        const why = twin && `Hermes gives its tools the same names as those of ${twin}. Rename one of the two`
        return [name, why ?? upstreamOf(entry), entry.auth === 'oauth']
      }),
    )
  },
  async guard(command, wiring, folder) {
    const plugin = bundleIn(folder, settingsOf(wiring), (await askHermes(command)).bundled)
    return { args: command.args, env: { ...proxyBypass(process.env), ...plugin } }
  },
}

function upstreamOf(entry: JsonObject): JsonObject | string {
  const { url, command, transport } = entry
  const texts = (key: string): JsonObject =>
    Object.fromEntries(Object.entries(objectAt(entry, key)).map(([name, value]) => [name, literal(String(value))]))
  if (transport === 'sse') return 'Remit does not speak its transport, sse'
  if (entry.client_cert || (entry.ssl_verify ?? true) !== true) return 'it has TLS settings of its own'
  if (url) return { url: literal(String(url)), headers: texts('headers') }
  if (typeof command !== 'string') return 'it has no url or command'
  const args = stringsAt(entry, 'args').map(literal)
  return { command: literal(command), args, env: texts('env'), cwd: literal(resolve('.')) }
}
