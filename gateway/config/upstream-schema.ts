import { z } from 'zod'
import { HOST_SERVER } from '../model/action.ts'
import { durationSchema } from '../model/duration.ts'
import { labelsSchema } from '../model/labels.ts'
import { PRESET_NAMES } from '../upstream/presets.ts'
import type { UpstreamSettings } from '../upstream/transport.ts'
import { authSchema, checkAuth, withoutCredentials } from './auth-schema.ts'
import { upstreamToolSchema } from './limits-schema.ts'
import { certificates } from './tls-schema.ts'
import { flag, headerName, headerValue, httpUrl, mapOf, wholeNumber } from './values.ts'

/** Headers that the gateway or the connection sets. */
const RESERVED_HEADER =
  /^(connection|content-length|content-type|expect|keep-alive|transfer-encoding|upgrade|last-event-id|remit-identity|mcp-.*)$/i

export const upstreamName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'expected a name of letters, digits, dots, dashes and underscores')
  .refine((name) => name !== HOST_SERVER, `"${HOST_SERVER}" stands for tools outside MCP; choose another name`)

// Only text is taken, since YAML would already have turned 1.10 into 1.1. The loader keeps a number as typed.
const argument = z.string().refine((text) => !text.includes('\0'), 'expected text with no NUL')

export const headers = mapOf(
  headerName.refine((name) => !RESERVED_HEADER.test(name), 'the gateway sets this header; remove it'),
  headerValue,
).transform((map) => Object.fromEntries(Object.entries(map).map(([name, value]) => [name.toLowerCase(), value.trim()])))

const ONLY_WITH = {
  url: ['headers', 'read_headers', 'assert_identity', 'ca_file', 'max_sessions', 'max_sessions_per_user'],
  command: ['args', 'env', 'cwd', 'idle_timeout', 'max_processes', 'max_processes_per_user'],
} as const

export function upstreamSchema(folder: string, path: z.ZodType<string>): z.ZodType<UpstreamSettings> {
  return z
    .strictObject({
      url: httpUrl.optional(),
      headers: headers.optional(),
      read_headers: headers.optional(),
      auth: authSchema(path).optional(),
      assert_identity: flag.optional(),
      ca_file: certificates(path).optional(),
      command: argument.min(1, 'expected a program').optional(),
      args: z.array(argument).optional(),
      env: mapOf(z.string().regex(/^[^=\0]+$/, 'expected the name of a variable'), argument).optional(),
      cwd: path.optional(),
      preset: z.enum(PRESET_NAMES).optional(),
      labels: labelsSchema.optional(),
      tools: mapOf(z.string(), upstreamToolSchema).optional(),
      roots: flag.default(false),
      check_arguments: flag.default(true),
      timeout: durationSchema.optional(),
      list_timeout: durationSchema.optional(),
      health_check: z.enum(['light', 'handshake']).optional(),
      extensions: z.array(z.string()).optional(),
      idle_timeout: durationSchema.optional(),
      max_processes: wholeNumber(1).optional(),
      max_processes_per_user: wholeNumber(1).optional(),
      max_sessions: wholeNumber(1).optional(),
      max_sessions_per_user: wholeNumber(1).optional(),
      max_requests: wholeNumber(1).default(10_000),
    })
    .transform((upstream, context) => {
      const problem = (message: string, ...at: string[]): void =>
        context.addIssue({ code: 'custom', message, path: at })
      if (!upstream.url === !upstream.command)
        problem('give either url, for an HTTP server, or command, for a stdio one')
      for (const [needed, keys] of Object.entries(ONLY_WITH)) {
        const misplaced = keys.filter((key) => upstream[key] !== undefined && !(needed in upstream))
        for (const key of misplaced) problem(`this goes only with ${needed}; remove it`, key)
      }
      checkAuth(upstream, problem)
      const { ca_file: ca, ...rest } = upstream
      const { command, cwd = folder, idle_timeout = 3600, max_processes = 64, max_sessions = 10_000 } = upstream
      if (ca && /^http:/i.test(upstream.url ?? '')) problem('this goes only with an https:// url', 'ca_file')
      if (command && /\s/.test(command) && !/^[./~]/.test(command)) {
        problem('expected a program alone, since no shell runs it; put the rest under args', 'command')
      }
      return {
        ...rest,
        ca,
        ...(rest.read_headers && { read_headers: withoutCredentials(rest.headers, rest.read_headers) }),
        timeout: upstream.timeout ?? 1800,
        list_timeout: upstream.list_timeout ?? upstream.timeout,
        command: command?.includes('/') ? path.parse(command) : command,
        cwd,
        idle_timeout,
        max_processes,
        max_sessions,
      }
    })
}
