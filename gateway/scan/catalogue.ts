import { toolOf } from '../hosts/claude-code/agent-files/tool-rules.ts'
import { describeHostTool, type HostSettings } from '../hosts/tools.ts'
import type { CallFacts } from '../hosts/transcripts/index.ts'
import { type JsonObject, valueAt } from '../json/value.ts'
import { HOST_SERVER } from '../model/action.ts'
import type { Access } from '../model/grant.ts'
import { describeTool, mostAccess, withOverrides } from '../upstream/tool-access.ts'
import { contextTokens } from './context-tokens.ts'
import { guessAccess } from './guess-access.ts'
import type { ToolList } from './servers.ts'

export interface ListedTool {
  /** As `server/tool`. */
  tool: string
  /** The most that a call of it can need. */
  access: Access
  tokens: number
}

/** What a scan knows about tools, under the names that Claude Code gives them. */
export class Catalogue {
  /** `accessOf` gives what one call needs, from its arguments as JSON text. */
  readonly listed = new Map<string, ListedTool & { accessOf(args: string): Access }>()
  readonly servers = new Set<string>()
  /** Servers of which a tool's access was guessed. */
  readonly guessed = new Set<string>()
  readonly #hosts: HostSettings

  constructor(lists: ToolList[], hosts: HostSettings) {
    this.#hosts = hosts
    for (const { server, entries, settings = {} } of lists) {
      this.servers.add(shown(server))
      for (const entry of entries) {
        const name = valueAt(entry, 'name')
        if (typeof name !== 'string') continue
        const tool = `${shown(server)}/${shown(name)}`
        const facts = describeTool(server, name, valueAt(entry, 'annotations'))
        const access = mostAccess(facts, settings, valueAt(entry, 'inputSchema'))
        const accessOf = (args: string): Access => withOverrides(facts, settings, args).access
        this.listed.set(tool, { tool, access, tokens: contextTokens(entry), accessOf })
      }
    }
  }

  /** Takes `Bash` or `mcp__github__get_issue`. Without arguments, the most that the tool can do. */
  readonly describe = (written: string, input?: JsonObject, cwd?: string): CallFacts => {
    const { server, name } = toolOf(written)
    const tool = `${server}/${name}`
    // A launch changes nothing by itself: what its agent does is judged.
    if (tool === `${HOST_SERVER}/Agent`) return { tool, access: 'read', local: true, guessed: false }
    const listed = this.listed.get(tool)
    if (listed)
      return {
        tool,
        access: input ? listed.accessOf(JSON.stringify(input)) : listed.access,
        local: false,
        guessed: false,
      }
    if (server === HOST_SERVER || Object.hasOwn(this.#hosts.tools, tool)) {
      const facts = describeHostTool(server, name, input ?? {}, this.#hosts, { cwd })
      return { tool, access: facts.tool.access, local: facts.local, guessed: false, changes: facts.changes }
    }
    this.guessed.add(server)
    return { tool, access: guessAccess(name), local: false, guessed: true }
  }
}

function shown(name: string): string {
  return name.replace(/[^\w-]/g, '_')
}
