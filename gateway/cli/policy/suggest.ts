// `remit policy suggest`: the narrowest `agents` entries that allow all that each type of sub-agent did in a log.
import { stringify } from 'yaml'
import { z } from 'zod'
import { normaliseUri } from '../../facts/uri.ts'
import { passesAlways } from '../../hosts/tools.ts'
import { tryParse, valueAt } from '../../json/value.ts'
import { goesAhead } from '../../model/decision.ts'
import { ACCESS_LEVELS, accessSchema, type Grant } from '../../model/grant.ts'
import type { AgentEntry } from '../../model/limits.ts'
import { escapeInJson } from '../../upstream/pins.ts'
import { holdsNoDecision, readLogs } from '../log/files.ts'
import { oneLine, print, printError, printJson } from '../output.ts'
import { configPath, type PolicyOptions } from './settings.ts'

const typed = z.object({ type: z.string().optional() })
const named = z.object({ server: z.string(), name: z.string() })

const decisionSchema = z.object({
  enforced: z.boolean().default(true),
  result: z.object({
    outcome: z.enum(['allow', 'deny', 'ask']),
    approval: z.object({ id: z.string(), expires_at: z.number() }).optional(),
  }),
  input: z.object({
    chain: z.array(typed).min(1),
    tool: named.extend({ access: accessSchema }).optional(),
    resource: z.object({ server: z.string(), uri: z.string() }).optional(),
    prompt: named.optional(),
    launch: typed.optional(),
  }),
})

type Input = z.output<typeof decisionSchema>['input']

/** The entry for sub-agents with no type, or with one that cannot be a key. */
const ANY = '*'
/** An agent that read more resources of one server than this is granted them all. */
const MAX_RESOURCES = 100
const WIDE = 'A * fits any text, so it allows more than was used.'

/** All that some agents did. */
class Usage {
  rank = 0
  readonly tools = new Set<string>()
  readonly prompts = new Set<string>()
  readonly resources = new Map<string, Set<string>>()
  readonly launched = new Set<string | undefined>()

  add({ tool, resource, prompt }: Input): void {
    if (tool && !passesAlways(tool)) {
      this.tools.add(patternOf(`${tool.server}/${tool.name}`))
      this.rank = Math.max(this.rank, ACCESS_LEVELS.indexOf(tool.access))
    }
    if (prompt) this.prompts.add(patternOf(`${prompt.server}/${prompt.name}`))
    if (!resource) return
    const uris = this.resources.get(resource.server) ?? new Set()
    // Only a pattern for its whole server grants an address that servers would read in different ways.
    uris.add(uris.size >= MAX_RESOURCES || normaliseUri(resource.uri).ambiguous ? ANY : patternOf(resource.uri))
    this.resources.set(resource.server, uris.has(ANY) ? new Set([ANY]) : uris)
  }

  get grant(): Grant {
    const resources = [...this.resources].flatMap(([server, uris]) => [...uris].map((uri) => `${server}/${uri}`))
    const types = [...this.launched].filter((it) => it !== undefined).sort()
    return {
      access: ACCESS_LEVELS[this.rank],
      tools: [...this.tools].sort(),
      ...(resources.length > 0 && { resources: resources.sort() }),
      ...(this.prompts.size > 0 && { prompts: [...this.prompts].sort() }),
      // A limit on types would refuse a sub-agent that has none.
      ...(!this.launched.has(undefined) && { delegate: types.length > 0 && { types } }),
    }
  }
}

export async function suggest(options: PolicyOptions & { log: string }): Promise<void> {
  const types = new Map<string, { own: Usage; subtree: Usage; isSubagent: boolean }>()
  const note = (input: Input): void => {
    const links = [...input.chain, ...(input.launch ? [input.launch] : [])]
    for (const [i, { type }] of links.entries()) {
      // The root is bound only by the entry of its own type.
      const key = type === undefined || type.includes(ANY) || type === '__proto__' ? (i > 0 ? ANY : undefined) : type
      if (key === undefined) continue
      const usage = types.get(key) ?? { own: new Usage(), subtree: new Usage(), isSubagent: false }
      types.set(key, usage)
      usage.isSubagent ||= i > 0
      usage.subtree.add(input)
      if (i === input.chain.length - 1) usage.own.add(input)
      for (const [below, link] of links.slice(i + 1).entries()) {
        usage.subtree.launched.add(link.type)
        if (below === 0) usage.own.launched.add(link.type)
      }
    }
  }
  let decisions = 0
  const { lines } = await readLogs([options.log], { config: configPath(options) })
  for await (const batch of lines) {
    for (const { bytes } of batch) {
      const record = tryParse(bytes.toString())
      if (valueAt(record, 'decision_id') === undefined) continue
      decisions++
      const { input, result, enforced } = decisionSchema.safeParse(record).data ?? {}
      if (input && result && (!enforced || goesAhead(result))) note(input)
    }
  }
  if (decisions === 0) throw holdsNoDecision(options.log)
  const entries = [...types].filter(([, it]) => it.isSubagent).sort(([a], [b]) => (a < b ? -1 : 1))
  report(
    Object.fromEntries(entries.map(([type, { own, subtree }]) => [type, entryOf(own, subtree)])),
    decisions,
    options,
  )
}

/** A `grant` binds an agent's descendants too, so what it needs for itself alone goes into `self_grant`. */
function entryOf(own: Usage, subtree: Usage): AgentEntry {
  const [grant, self_grant] = [subtree.grant, own.grant]
  return JSON.stringify(grant) === JSON.stringify(self_grant) ? { grant } : { grant, self_grant }
}

/** What the log has masked could have been anything. */
function patternOf(logged: string): string {
  return logged.replace(/\[masked:\w+\]/g, ANY)
}

function report(agents: Record<string, AgentEntry>, decisions: number, { json }: PolicyOptions): void {
  const wide = new Set(Object.values(agents).flatMap(({ grant }) => wildcardsOf(grant)))
  if (wide.size > 0) printError(`${WIDE} Review these: ${[...wide].map((it) => oneLine(it)).join(', ')}`)
  if (json) {
    printJson({ agents })
    return
  }
  if (Object.keys(agents).length === 0) {
    printError(`No sub-agent acted in these ${decisions} decisions, so there is nothing to suggest.`)
    return
  }
  const others = ANY in agents ? `Any other type gets the entry "${ANY}".` : 'Any other type will be refused.'
  print(`# What sub-agents did in ${decisions} decisions. ${others}`)
  print('# An entry that states write or destructive access lets that type write with no approval.')
  // Agents chose these names, so each is quoted, and none can become a reference to a variable or a file.
  const yaml = stringify(
    { agents },
    { lineWidth: 0, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN', doubleQuotedAsJSON: true },
  )
  const item = (line: string): string =>
    line.replaceAll('${', '$$$${').replace(/\p{Cf}/gu, escapeInJson) + (line.includes(ANY) ? ` # ${WIDE}` : '')
  print(yaml.trimEnd().replace(/^ *- "[^\n]*/gm, item))
}

/** A pattern cannot spell a plain `*`, so one in a logged name is a wildcard too, like those that stand for many names. */
function wildcardsOf({ tools = [], resources = [], prompts = [], delegate }: Grant = {}): string[] {
  const types = (typeof delegate === 'object' && delegate.types) || []
  return [...tools, ...resources, ...prompts, ...types].filter((it) => it.includes(ANY))
}
