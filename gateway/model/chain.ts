import { z } from 'zod'
import { type Grant, grantSchema, plainString } from './grant.ts'

/** One delegation. */
export interface Link {
  /** Unique among the children of one parent. */
  agent: string
  type?: string
  task?: string
  /** When this delegation and all below it end, in seconds since the epoch. */
  exp: number
  /** Binds this agent and its descendants. */
  grant?: Grant
  /** Binds this agent alone. */
  self_grant?: Grant
  /** Its labels do not reach its ancestors. Only a child of the root may have this. */
  quarantine?: boolean
}

/** The links from the root agent to the caller. */
export type Chain = [Link, ...Link[]]

/** What a token says of its user, such as their groups. Only the claims that the configuration names are kept. */
export type UserClaims = Record<string, unknown>

/** Who is calling, as a verified token says. */
export interface Principal {
  /** The issuer of the run's root token, even when the gateway signed this one. */
  issuer: string
  user: string
  claims?: UserClaims
  /** Empty for a host token that names no run. */
  run: string
  instruction?: string
  chain: Chain
  /** The token is shared by a host's sub-agents, so it does not say which of them is calling. */
  host: boolean
  /** The token's own times, in seconds since the epoch. */
  issuedAt?: number
  expiresAt: number
  signedByGateway: boolean
  /** The token is an identity provider's ordinary access token, and the chain was made up for it. */
  signedByProvider?: boolean
  /** The grant of the run's identity provider, where the root's grant is another. It binds every call too. */
  ceiling?: Grant
  /** The host whose hook said who is calling. */
  via?: HostFacts
  /** Who else the caller may be, where a host left that in doubt. The limits of each of them bind too. */
  rivals?: Principal[]
}

export interface HostFacts {
  name: string
  cwd?: string
  permission_mode?: string
}

export const MAX_CHAIN_LINKS = 32
const MAX_NAME_LENGTH = 256

export const nameSchema = plainString.min(1).max(MAX_NAME_LENGTH)

/** Prose is only ever shown, so a lone surrogate left by someone's truncation is mended and not refused. */
export const proseSchema = z.string().transform((text) => text.toWellFormed())

const linkSchema = z.strictObject({
  agent: nameSchema,
  type: nameSchema.optional(),
  task: proseSchema.optional(),
  exp: z.number(),
  grant: grantSchema.optional(),
  self_grant: grantSchema.optional(),
  quarantine: z.boolean().optional(),
})

export const chainSchema: z.ZodType<Chain> = z
  .tuple([linkSchema], linkSchema)
  .refine((chain) => chain.length <= MAX_CHAIN_LINKS, `expected at most ${MAX_CHAIN_LINKS} links`)
  .refine(([root]) => root.grant?.access !== undefined, {
    path: [0, 'grant', 'access'],
    error: 'the root must state its access: read, write or destructive',
  })

export function lastLink(chain: Chain): Link {
  return chain.at(-1) ?? chain[0]
}

/** The ids that identify an agent within its run. */
export function agentPath(chain: readonly Link[]): string[] {
  return chain.map((link) => link.agent)
}

/** When the first link of the chain ends, and with it the caller's delegation. */
export function chainExpiry(chain: Chain): number {
  return Math.min(...chain.map((link) => link.exp))
}
