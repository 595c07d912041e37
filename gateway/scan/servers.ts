// The tool lists of MCP servers. A scan starts or contacts a server only when a flag names it.
import { dirname, resolve } from 'node:path'
import { loadConfig } from '../config/load.ts'
import type { Config } from '../config/schema.ts'
import { readTextFile } from '../config/text-file.ts'
import { maskText } from '../facts/sensitive/index.ts'
import { upstreamOf } from '../hosts/claude-code/setup/server-entry.ts'
import { settingsOf } from '../hosts/setup/servers.ts'
import { isObject, tryParse, valueAt } from '../json/value.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import { Connection } from '../upstream/connection.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'

export interface ServerOptions {
  mcpConfig?: string
  config?: string
  toolList?: string[]
}

export interface ToolList {
  server: string
  entries: unknown[]
  settings?: UpstreamSettings
}

const MAX_LIST_BYTES = 32 * 1024 * 1024
const SILENT = { info() {}, warn() {}, error() {} }

export async function learnTools(
  options: ServerOptions,
  notes: string[],
): Promise<{ lists: ToolList[]; hosts?: Config['hosts'] }> {
  const config = options.config === undefined ? undefined : loadConfig(options.config)
  const saved = (options.toolList ?? []).map(readToolList)
  const servers = { ...(options.mcpConfig && readMcpConfig(options.mcpConfig, notes)), ...config?.upstreams }
  return { lists: [...saved, ...(await fetchToolLists(servers, notes))], hosts: config?.hosts }
}

/** For `server=file`, where the file has a `tools/list` result, its whole response, or the bare list. */
function readToolList(flag: string): ToolList {
  const [, server, file] = /^([^=]+)=(.+)$/s.exec(flag) ?? []
  if (!server || !file)
    throw new RemitError('invalid-usage', '--tool-list: expected server=file, such as github=tools.json')
  const value = tryParse(readTextFile(file))
  const entries = [value, valueAt(value, 'tools'), valueAt(value, 'result', 'tools')].find(Array.isArray)
  if (!entries)
    throw new RemitError('invalid-usage', `${file} is not a tools/list result: expected JSON with a "tools" list.`)
  return { server, entries }
}

/** The servers of a `.mcp.json`. One that Remit could not reach is left out, with a note. */
function readMcpConfig(file: string, notes: string[]): Record<string, UpstreamSettings> {
  const servers = valueAt(tryParse(readTextFile(file)), 'mcpServers')
  if (!isObject(servers))
    throw new RemitError('invalid-usage', `${file} is not an MCP configuration: expected JSON with "mcpServers".`)
  const folder = dirname(resolve(file))
  const entries = Object.entries(servers).flatMap(([name, server]) => {
    const upstream = upstreamOf(server, { folder })
    const settings = typeof upstream === 'string' ? upstream : settingsOf(upstream, folder)
    if (typeof settings !== 'string') return [[name, settings]]
    notes.push(`MCP server ${name} is left out: ${settings}`)
    return []
  })
  return Object.fromEntries(entries)
}

async function fetchToolLists(servers: Record<string, UpstreamSettings>, notes: string[]): Promise<ToolList[]> {
  const lists = Object.entries(servers).map(async ([server, settings]) => {
    const literals = Object.values({ ...settings.headers, ...settings.env }).filter((value) => value.length >= 8)
    const mask = (text: string): string => maskText(text, { literals })
    const connection = new Connection(server, settings, MAX_LIST_BYTES, { mask, clock: Date.now, log: SILENT })
    try {
      return [{ server, settings, entries: await connection.listTools() }]
    } catch (error) {
      notes.push(`MCP server ${server} ${mask(messageOf(error))}, so its tools are left out.`)
      return []
    } finally {
      await connection.close()
    }
  })
  return (await Promise.all(lists)).flat()
}
