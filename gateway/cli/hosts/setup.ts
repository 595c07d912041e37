import { typedCommand } from '../../hosts/setup/hook-settings.ts'
import { install, undo } from '../../hosts/setup/install.ts'
import { recognise } from '../../hosts/setup/installers.ts'
import { describeOutside } from '../../hosts/setup/servers.ts'
import { shellQuote } from '../../model/text.ts'
import { grantOf } from '../grant.ts'
import type { GrantOptions, JsonOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { signingKeyOf } from '../token/common.ts'

interface SetupOptions extends GrantOptions, JsonOptions {
  config?: string
  undo?: boolean
  key?: string
  issuer?: string
  ttl: string
}

export async function setup(name: string, options: SetupOptions): Promise<void> {
  const { host } = await recognise([], name)
  if (options.undo) {
    const undone = await undo(host)
    if (options.json) printJson({ undone })
    else print(undone ? `${name} no longer goes through Remit.` : `${name} is not set up here, so nothing was changed.`)
    return
  }
  const keyFor = (config: string) => signingKeyOf({ ...options, config })
  const installed = await install(host, { ...options, grant: grantOf(options), keyFor })
  if (options.json) return printJson(installed)
  const { config, upstreams, outside, changed } = installed
  const where = host.scope === 'user' ? 'In every project' : 'Started in this folder'
  print(`${where}, ${name} now goes through Remit: ${['built-in tools', ...upstreams].join(', ')}.`)
  for (const line of [...describeOutside(outside), ...changed.map((it) => `Changed ${it}`)]) print(line)
  if (upstreams.length > 0)
    print(`A stdio server gets only the variables that its entry in ${config} names. Add any other there.`)
  print(`
No tool will run until the gateway does:
  ${typedCommand()} serve -c ${shellQuote(config)}

Check with \`remit doctor\`. Undo with \`remit setup ${name} --undo\`.`)
}
