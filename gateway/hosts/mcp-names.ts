// Hosts call an MCP tool `mcp__<server>__<tool>`, after replacing the characters that a model's API refuses.

const PREFIX = 'mcp__'
/** Codex cuts a long name, and ends it with a digest. */
const DIGEST = /_?[0-9a-f]{12,40}$/

export interface McpName {
  server: string
  name: string
  /** `server` is the name of an upstream. */
  behindRemit: boolean
}

/** Undefined for a built-in tool. `stated` is the server's real name, where the host gives it. */
export function parseMcpName(
  name: string,
  stated: string | undefined,
  upstreams: Iterable<string>,
): McpName | undefined {
  if (!name.startsWith(PREFIX)) return undefined
  const rest = name.slice(PREFIX.length)
  const prefixes = (server: string): boolean => plainName(rest).startsWith(`${plainName(server)}__`)
  const fitting = [...upstreams].filter((it) => prefixes(it) && (stated === undefined || stated === it))
  const upstream = fitting.find((it) => rest.startsWith(it)) ?? fitting[0]
  const length = upstream?.length ?? (stated !== undefined && prefixes(stated) ? stated.length : rest.indexOf('__'))
  if (length < 1) return { server: 'mcp', name: rest, behindRemit: false }
  const server = upstream ?? rest.slice(0, length)
  // A server that calls itself `host` must not pass for the built-in tools.
  return { server: server === 'host' ? `${PREFIX}host` : server, name: rest.slice(length + 2), behindRemit: !!upstream }
}

export function findUpstream(server: string, upstreams: Iterable<string>): string | undefined {
  const fitting = [...upstreams].filter((it) => plainName(it) === plainName(server))
  return fitting.find((it) => it === server) ?? fitting[0]
}

export function isSameTool(reported: string, real: string): boolean {
  return (
    plainName(reported) === plainName(real) ||
    (DIGEST.test(reported) && plainName(real).startsWith(plainName(reported.replace(DIGEST, ''))))
  )
}

export function plainName(name: string): string {
  return name.replace(/[^A-Za-z0-9]/g, '_')
}
