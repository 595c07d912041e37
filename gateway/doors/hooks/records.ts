// What the store holds of a host's session. It lies in the run's own space, so it changes in one step with admissions.

import type { Link } from '../../model/chain.ts'
import type { Reason } from '../../model/decision.ts'
import type { Field } from '../../runs/records.ts'

/** A chain without its root and its expiry, which each event's token supplies. */
export type Branch = Omit<Link, 'exp'>[]

export interface Lineage {
  branch: Branch
  /** The other branches that it may have, where the host did not say who launched it or an ancestor. The name is stored. */
  rivals: Branch[]
}

export const ROOT_LINEAGE: Lineage = { branch: [], rivals: [] }

export interface SessionRecord {
  /** The user's latest prompt, masked. */
  instruction?: string
  projectDir?: string
  /** Its start was reported. */
  announced?: boolean
  /** It began with its host's process, so it has no scheduled prompt from another session. */
  fresh?: boolean
  /** A digest of the latest prompt, if that was not the user's. */
  ignoredPrompt?: string
  /** What the host has put to the user since their latest prompt, and what a yes would settle. */
  questions?: ({ callId?: string } & Pick<Reason, 'lifts' | 'allows'>)[]
}

/** A tool call that was allowed to start an agent, and has not been matched with one. */
export interface Launch {
  /** The call's id. Until the match, the agent is admitted under it. */
  id: string
  parent: Lineage
  /** A skill or workflow, which admits nobody and may start any number of agents. */
  indirect?: boolean
  type?: string
  task?: string
  /** Digests of its prompt and description, by which its agent may be recognised. */
  marks: string[]
  /** The host reported that it went ahead. */
  started?: boolean
  /** The agent that the host said it started. */
  claimedBy?: string
  /** The parents of launches that it could not be told from, and that were matched first. */
  doubts: Branch[]
}

export interface HostAgent {
  type?: string
  /** Where it started. */
  cwd?: string
  /** The id of the launch that the host said made it. */
  launchId?: string
  /** A digest of its first prompt. */
  mark?: string
  /** The launches that were open when it started, until it is placed. */
  openAtStart?: string[]
  /** Absent until it first acts. */
  lineage?: Lineage
  stopped?: boolean
}

export const hostFields = {
  session: 'host:session' as Field<SessionRecord>,
  /** The user's prompts, masked and cut, which each sub-agent hears. */
  prompts: 'host:prompts' as Field<string[]>,
  /** The user has been told that path limits do not hold for programs. */
  toldUnconfined: 'host:told-unconfined' as Field<boolean>,
  launches: 'host:launches' as Field<Launch[]>,
  agent: (id: string): Field<HostAgent> => `host:agent:${id}`,
  /** The agent that a launch was matched with. */
  launched: (callId: string): Field<string> => `host:launched:${callId}`,
}
