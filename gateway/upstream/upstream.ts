import { toolChanges } from '../facts/changes.ts'
import { valueAt } from '../json/value.ts'
import type { Arguments, ToolAction } from '../model/action.ts'
import { labelsOf } from '../model/labels.ts'
import { statedOf } from '../model/pattern.ts'
import type { ToolFacts } from '../model/policy-input.ts'
import type { CatalogueEntry } from './catalogue.ts'
import type { View } from './client.ts'
import type { Connection } from './connection.ts'
import { forReading, hiding, needsCredential, sendAs } from './credential.ts'
import { RELATIVE_TO_CWD } from './presets.ts'
import { describeTool, withOverrides } from './tool-access.ts'
import type { Exchange, Handle, Receiver, UpstreamSettings } from './transport.ts'

const NO_CREDENTIAL = {}
const MAX_NAMED = 100

type CallFacts = Pick<ToolAction, 'tool' | 'unknown' | 'changes' | 'brings' | 'unpinned' | 'outputSchema'>

/** An MCP server as one snapshot sees it: that snapshot's settings and credential, over a connection that may be older. */
export class Upstream {
  readonly name: string
  readonly settings: UpstreamSettings
  readonly connection: Connection
  /** Absent when the configuration has no `pins`. */
  readonly #isPinned: ((definition: object) => boolean) | undefined
  /** A call to it must be given a `credential`. */
  readonly needsCredential: boolean

  constructor(settings: UpstreamSettings, connection: Connection, isPinned?: (definition: object) => boolean) {
    this.#isPinned = isPinned
    this.name = connection.name
    this.settings = settings
    this.connection = connection
    this.needsCredential = needsCredential(settings)
  }

  /** Forwards a request. The credential is chosen here. */
  send(exchange: Exchange, receiver: Receiver): Handle {
    const { transport } = this.connection
    const { headers, read_headers } = this.settings
    const { credential, reads } = exchange
    // The session was opened under the stronger credential, so the server can quote that one too.
    if (reads && read_headers)
      return sendAs(transport, exchange, hiding(credential?.secret, receiver), forReading(credential, read_headers))
    if (credential) return sendAs(transport, exchange, receiver, credential)
    return transport.send(exchange, receiver, headers ?? NO_CREDENTIAL)
  }

  /** Throws `UpstreamError`, since a tool whose access is not known must not be called. */
  findTool(view: View, name: string): Promise<CatalogueEntry | undefined> {
    const listed = this.connection.catalogue.find(view, name)
    const unlisted = this.unlistedTool(name)
    return unlisted ? listed.then((it) => it ?? unlisted) : listed
  }

  /** What stands for a tool that the upstream does not list, if the operator has marked it `unlisted`. */
  unlistedTool(name: string): CatalogueEntry | undefined {
    if (!statedOf(this.settings.tools, name)?.unlisted) return undefined
    return { facts: describeTool(this.name, name), inputSchema: undefined, definitions: [] }
  }

  /** The facts about one call of a tool. `entry` is undefined for a name that the upstream does not list. */
  describeCall(
    name: string,
    entry: Pick<CatalogueEntry, 'facts' | 'definitions'> | undefined,
    args: Arguments,
  ): CallFacts {
    if (!entry) return { tool: describeTool(this.name, name), unknown: true, brings: this.labelsOf(name) }
    const { command, preset, roots, cwd } = this.settings
    const tool = withOverrides(entry.facts, this.settings, args.json)
    return {
      tool,
      changes: toolChanges(tool, args.value, command && !roots && RELATIVE_TO_CWD.includes(preset) ? cwd : undefined),
      brings: this.labelsOf(name),
      unpinned: this.#isPinned && !entry.definitions.every(this.#isPinned),
      outputSchema: entry.definitions[0]?.outputSchema,
    }
  }

  isUnpinned(definition: object): boolean {
    return this.#isPinned?.(definition) === false
  }

  /** The names of the tools that were new or changed when last listed, if there are any. */
  changedTools(): string[] | undefined {
    if (!this.#isPinned) return undefined
    const names = [...this.connection.seen.definitions()].flatMap(([name, it]) => (this.isUnpinned(it) ? name : []))
    return names.length > 0 ? names.slice(0, MAX_NAMED).map((name) => name.slice(0, 200)) : undefined
  }

  /** The labels on the result of a tool, or with no name on a resource or prompt. */
  labelsOf(tool?: string): string[] | undefined {
    const { tools, labels } = this.settings
    return tool === undefined || !tools ? labels : labelsOf(tools, [tool], labels)
  }

  /** The facts about an entry of its tool list. */
  describe(item: unknown): ToolFacts | undefined {
    const name = valueAt(item, 'name')
    if (typeof name !== 'string') return undefined
    return withOverrides(describeTool(this.name, name, valueAt(item, 'annotations')), this.settings)
  }
}
