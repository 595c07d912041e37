import { z } from 'zod'

export const ACCESS_LEVELS = ['read', 'write', 'destructive'] as const

/** What a tool can do, and the ceiling that a grant sets: `read` < `write` < `destructive`. */
export type Access = (typeof ACCESS_LEVELS)[number]

export const EFFECTS = ['commit', 'push', 'install', 'delete', 'publish'] as const

/** What a call does, by whichever tool. `publish` is to post, send, merge, deploy or release. */
export type Effect = (typeof EFFECTS)[number]

/** A condition on one argument. Every operator that is present must hold, for each element of an array. */
export interface Condition {
  one_of?: (string | number | boolean | null)[]
  /** One pattern, or several of which one must match. `*` is the only wildcard. */
  glob?: string | string[]
  /** Absolute folders. */
  path_under?: string[]
  /** Hosts of a URL. `*.acme.example` covers its subdomains. */
  host_in?: string[]
  min?: number
  max?: number
  /** Lets the argument be absent. */
  optional?: boolean
}

export interface ArgumentGrant {
  /** The `server/tool` patterns that the conditions bind. */
  tools: string[]
  /** Conditions by JSON Pointer, such as `/repo`. */
  where: Record<string, Condition>
}

export interface DelegateGrant {
  types?: string[]
  deny_types?: string[]
  /** Per parent, over the run's lifetime. */
  max_launches?: number
  /** The greatest depth in the chain, where the root is 0. */
  max_depth?: number
}

/** What an agent may do. A field that is absent sets no new limit; docs/tokens.md has the exceptions. */
export interface Grant {
  access?: Access
  tools?: string[]
  deny_tools?: string[]
  resources?: string[]
  prompts?: string[]
  args?: ArgumentGrant[]
  deny_effects?: Effect[]
  /** Absolute patterns. Each covers a path and all that is beneath it. */
  write_paths?: string[]
  deny_write_paths?: string[]
  /** Leading words of shell commands, such as `git push`. */
  deny_commands?: string[]
  /** A call that needs more than this access waits for a person. */
  ask_above?: Access
  max_calls?: number
  delegate?: false | DelegateGrant
}

export const accessSchema = z.enum(ACCESS_LEVELS)

/** A string that the policy engine and the store can hold as it is. */
export const plainString = z
  .string()
  .refine((text) => text.isWellFormed() && !text.includes('\0'), 'expected text with no NUL or lone surrogate')

// A pattern without a server could never match, and in `deny_tools` that would pass for a ban.
export const patternsSchema = z.array(
  plainString.refine((pattern) => /[/*]/.test(pattern), {
    error: ({ input }) => `expected server/name, such as "github/${input}" or "*/${input}"`,
  }),
)

export const effectsSchema = z.array(z.enum(EFFECTS))

const pathPatterns = z.array(plainString.max(4096).startsWith('/', 'expected an absolute path, such as /work/app/src'))

const commandSchema = plainString.regex(/^\s*[^\s-]/, 'expected the leading words of a command, such as "git push"')

const hostSchema = plainString.refine(
  (host) => /^(\*\.)?([^\s/\\:@*?#]+|\[[\da-f:.]+\])$/i.test(host) && URL.canParse(`http://${host.replace('*.', '')}`),
  'expected a host with no scheme or port, such as acme.example or *.acme.example',
)

const count = z.int().min(0)

const conditionSchema = z
  .strictObject({
    one_of: z.array(z.union([plainString, z.number(), z.boolean(), z.null()])).optional(),
    glob: z.union([plainString, z.array(plainString)]).optional(),
    path_under: z.array(plainString.startsWith('/', 'expected an absolute folder, such as /data')).optional(),
    host_in: z.array(hostSchema).optional(),
    min: z.number().optional(),
    max: z.number().optional(),
    optional: z.boolean().optional(),
  })
  .refine(
    (condition) => Object.entries(condition).some(([key, value]) => key !== 'optional' && value !== undefined),
    'expected at least one of one_of, glob, path_under, host_in, min and max',
  )

export const pointerSchema = plainString.regex(/^\/(?:[^~]|~[01])*$/, 'expected a JSON Pointer, such as /repo')

// zod skips a record key called __proto__, which would drop a condition without a word.
const whereSchema = z
  .custom((where) => !Object.hasOwn(Object(where), '__proto__'), 'expected JSON Pointers as keys, such as /repo')
  .pipe(z.record(pointerSchema, conditionSchema))

const delegateSchema = z.strictObject({
  types: z.array(plainString).optional(),
  deny_types: z.array(plainString).optional(),
  max_launches: count.optional(),
  max_depth: count.optional(),
})

export const grantSchema: z.ZodType<Grant> = z.strictObject({
  access: accessSchema.optional(),
  tools: patternsSchema.optional(),
  deny_tools: patternsSchema.optional(),
  resources: patternsSchema.optional(),
  prompts: patternsSchema.optional(),
  args: z.array(z.strictObject({ tools: patternsSchema, where: whereSchema })).optional(),
  deny_effects: effectsSchema.optional(),
  write_paths: pathPatterns.optional(),
  deny_write_paths: pathPatterns.optional(),
  deny_commands: z.array(commandSchema).optional(),
  ask_above: accessSchema.optional(),
  max_calls: count.optional(),
  delegate: z.union([z.literal(false), delegateSchema]).optional(),
})

/** As for a token. Every call of the run reads each of its narrowings. */
const MAX_NARROWING_BYTES = 8192

export const narrowingSchema: z.ZodType<Grant> = grantSchema
  .refine((grant) => Object.keys(grant).length > 0, 'expected at least one limit, such as "access": "read"')
  .refine(
    (grant) => JSON.stringify(grant).length <= MAX_NARROWING_BYTES,
    `expected at most ${MAX_NARROWING_BYTES} bytes`,
  )
