import { isObject } from '../../../json/value.ts'
import { RemitError } from '../../../model/errors.ts'
import { findFlag, takeFlag } from '../../setup/arguments.ts'
import type { Installer } from '../../setup/installer.ts'
import { proxyBypass } from '../../setup/servers.ts'
import { isLive, listRemitHooks, withAppServer } from './app-server.ts'
import { hooksFile, hooksOf, inspect, install, uninstall } from './install.ts'
import { findServers, listServers, relayOf } from './servers.ts'

const TOKEN_VARIABLE = 'REMIT_HOST_TOKEN'

export const installer: Installer = {
  name: 'codex',
  program: 'codex',
  pattern: /(^|\/)codex(@[\w.-]+|\.exe|\.js)?$/,
  scope: 'user',
  resumeArgs: (session) => ['resume', session],
  hooksFile,
  findServers,
  install,
  uninstall,
  inspect,
  async guard(command, wiring) {
    const { connection, connectionFile, upstreams } = wiring
    const off = takeFlag(command.args, ['--disable']).values.find((it) => it.endsWith('hooks'))
    const flag = findFlag(command.args, ['--cloud', '--remote']) ?? (off && `--disable ${off}`)
    if (flag) throw new RemitError('invalid-usage', `With ${flag}, Remit's hooks would not run. Remove it.`)

    const dotted = upstreams.find((name) => name.includes('.'))
    if (dotted)
      throw new RemitError(
        'invalid-config',
        `Codex's -c flag cannot reach upstream ${dotted}, for the dot in its name. Rename it, or run Codex without \`remit exec\`, under \`remit setup\`.`,
      )

    const overHttp = (await listServers(command)).filter(({ transport }) => transport.url).map(({ name }) => name)
    // Codex merges these into a server's own entry, so its transport cannot change.
    const servers = upstreams.map((name) => [
      name,
      overHttp.includes(name)
        ? { url: `${connection.url}/mcp/${name}`, bearer_token_env_var: TOKEN_VARIABLE }
        : relayOf(name, connectionFile),
    ])
    const hooks = Object.entries(hooksOf(wiring))
    const own = [...set('features.hooks', true), ...hooks.flatMap(([event, groups]) => set(`hooks.${event}`, groups))]
    const listed = await withAppServer([...command.program, ...own], (ask) => listRemitHooks(ask, 'sessionFlags'))
    const trust = listed.map(({ key, currentHash }) => [key, { trusted_hash: currentHash, enabled: true }])
    own.push(...set('hooks.state', Object.fromEntries(trust)))
    // Codex skips a hook that it does not trust, and says nothing.
    const live = await withAppServer([...command.program, ...own], (ask) => listRemitHooks(ask, 'sessionFlags'))
    if (live.filter(isLive).length !== hooks.length)
      throw new RemitError(
        'refused',
        "Codex will not run Remit's hooks. Upgrade it, or ask whoever manages its settings.",
      )

    // The user's overrides move to the front, since a later one wins.
    const theirs = takeFlag(command.args, ['-c', '--config'])
    const routes = servers.flatMap(([name, server]) =>
      Object.entries(server as object).flatMap(([key, value]) => set(`mcp_servers.${name}.${key}`, value)),
    )
    return {
      args: [...theirs.values.flatMap((it) => ['-c', it]), ...own, ...routes, ...theirs.rest],
      env: { ...proxyBypass(process.env), [TOKEN_VARIABLE]: connection.token },
    }
  },
}

function set(key: string, value: unknown): string[] {
  return ['-c', `${key}=${toml(value)}`]
}

function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(',')}]`
  if (!isObject(value)) return JSON.stringify(value)
  return `{${Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}=${toml(item)}`)}}`
}
