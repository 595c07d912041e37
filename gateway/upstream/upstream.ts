import { valueAt } from '../json/value.ts'
import { labelsOf } from '../model/labels.ts'
import type { ToolFacts } from '../model/policy-input.ts'
import type { CatalogueEntry } from './catalogue.ts'
import type { View } from './client.ts'
import type { Connection } from './connection.ts'
import { describeTool, withOverrides } from './tool-access.ts'
import type { Exchange, Handle, Receiver, UpstreamSettings } from './transport.ts'

const NO_CREDENTIAL = {}

/** An MCP server as one snapshot sees it: that snapshot's settings and credential, over a connection that may be older. */
export class Upstream {
  readonly name: string
  readonly settings: UpstreamSettings
  readonly connection: Connection

  constructor(settings: UpstreamSettings, connection: Connection) {
    this.name = connection.name
    this.settings = settings
    this.connection = connection
  }

  /** Forwards a request. The credential is chosen here. */
  send(exchange: Exchange, receiver: Receiver): Handle {
    return this.connection.transport.send(exchange, receiver, this.settings.headers ?? NO_CREDENTIAL)
  }

  /** Throws `UpstreamError`, since a tool whose access is not known must not be called. */
  async findTool(view: View, name: string): Promise<CatalogueEntry | undefined> {
    const entry = await this.connection.catalogue.find(view, name)
    return entry && { facts: withOverrides(entry.facts, this.settings), inputSchema: entry.inputSchema }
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
