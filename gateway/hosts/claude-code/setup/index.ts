import { join } from 'node:path'
import { RemitError } from '../../../model/errors.ts'
import { findFlag, takeFlag } from '../../setup/arguments.ts'
import { withHooks } from '../../setup/hook-settings.ts'
import type { Installer } from '../../setup/installer.ts'
import { objectAt, writeJsonFile } from '../../setup/json-file.ts'
import { proxyBypass } from '../../setup/servers.ts'
import { findSavedSession } from '../transcripts/files.ts'
import { configDir, localSettingsFile } from './files.ts'
import { hooksOf, inspect, install, uninstall } from './install.ts'
import { environment, findServers, givenServers, givenSettings, routedServers } from './servers.ts'

/** These hand the session to another machine or process, which has no hooks or outlives the gateway. */
const ELSEWHERE = ['--cloud', '--remote', '--environment', '--desktop', '--bg', '--background']
const HOOKS_OFF = { flags: ['--bare', '--safe-mode'], variables: ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'] }

export const installer: Installer = {
  name: 'claude-code',
  program: 'claude',
  pattern: /(^|\/)claude(-code)?(@[\w.-]+|\.exe|\/cli\.js)?$/,
  scope: 'project',
  mcpSources: { exec: 'dynamic', setup: 'local' },
  resumeArgs: (session) => ['--resume', session],
  stopArgs: (session) => ['stop', session.slice(0, 8)],
  isSaved: (session) => findSavedSession(configDir(), session) !== undefined,
  hooksFile: localSettingsFile,
  findServers,
  install,
  uninstall,
  inspect,
  async guard({ args }, wiring, folder) {
    const off =
      findFlag(args, HOOKS_OFF.flags) ??
      HOOKS_OFF.variables.find((it) => /^(1|true|yes|on)$/i.test(process.env[it] ?? ''))
    if (off)
      throw new RemitError('invalid-usage', `${off} turns hooks off, so built-in tools would go unchecked. Remove it.`)
    const away = findFlag(args, ELSEWHERE)
    if (away) throw new RemitError('invalid-usage', `With ${away}, the session would run outside Remit. Remove it.`)
    const { rest } = takeFlag(takeFlag(args, ['--mcp-config'], true).rest, ['--settings'])
    const [settings, servers] = [join(folder, 'settings.json'), join(folder, 'mcp.json')]
    // Claude Code takes one --settings, which outranks a project that turns hooks off, by either means.
    const given = givenSettings(args)
    const bypass = proxyBypass(environment(given))
    const env = {
      ...objectAt(given, 'env'),
      ...bypass,
      ...Object.fromEntries(HOOKS_OFF.variables.map((it) => [it, ''])),
    }
    writeJsonFile(settings, { ...withHooks(given, hooksOf(wiring)), disableAllHooks: false, env })
    writeJsonFile(servers, { mcpServers: { ...givenServers(args), ...routedServers(wiring) } })
    // In this order, since --mcp-config would take a prompt that followed it for one more file.
    return { args: ['--mcp-config', servers, '--settings', settings, ...rest], env: bypass }
  },
}
