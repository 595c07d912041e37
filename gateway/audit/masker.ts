import { inspect, maskText } from '../facts/sensitive/index.ts'
import { digestOf } from '../json/digest.ts'
import { exactValue } from '../json/exact.ts'
import type { Arguments } from '../model/action.ts'
import type { Link, Principal } from '../model/chain.ts'
import type { Finding } from '../model/finding.ts'

export type ArgumentsMode = 'masked' | 'digest' | 'full'

/** A principal as the log and the store may keep it. */
export type ShownPrincipal = Pick<Principal, 'issuer' | 'user' | 'claims' | 'run' | 'instruction' | 'via'> & {
  chain: Link[]
}

export type Inspection = ReturnType<typeof inspect>

export interface LoggedArguments {
  fields: { arguments?: unknown; arguments_digest?: string; findings: Finding[] }
  masked?: string[]
  erased?: string[]
}

/** The characters that are kept of a launch's task. */
const MAX_TASK = 16 * 1024
const CUT_MARGIN = 8 * 1024

/** Takes out of what is kept all that must not be: tokens, the gateway's credentials and sensitive data. */
export class Masker {
  /** The credentials that the gateway holds, or has held. */
  readonly literals: readonly string[]
  readonly #mode: ArgumentsMode
  readonly #everything: { literals: readonly string[] }
  readonly #credentials: { literals: readonly string[]; tokensOnly: true }
  readonly #keys: { literals: readonly string[]; tokensOnly: true; apiKeys: true }

  constructor(mode: ArgumentsMode, literals: readonly string[]) {
    this.literals = literals
    this.#mode = mode
    this.#everything = { literals }
    this.#credentials = { literals, tokensOnly: true }
    this.#keys = { ...this.#credentials, apiKeys: true }
  }

  text(text: string): string {
    return maskText(text, this.#everything)
  }

  inspect(value: unknown): Inspection {
    return inspect(value, this.#everything)
  }

  /** Reads the digits that were sent, so that what is kept and shown is what is forwarded. */
  inspectArguments(args: Arguments | undefined): Inspection {
    return this.inspect(args && exactValue(args))
  }

  value<T>(value: T): T {
    return this.inspect(value).masked as T
  }

  /** For names and grants, which an audit needs as they are, even when a user's id is an email address. */
  withoutCredentials<T>(value: T): T {
    return inspect(value, this.#keys).masked as T
  }

  link<T extends Pick<Link, 'task'>>(link: T): T {
    const { task } = link
    if (!task) return this.withoutCredentials(link)
    const masked = this.text(task.slice(0, MAX_TASK + CUT_MARGIN))
    // The end of the slice may hold the start of a secret, which no detector would know.
    const cut =
      task.length > MAX_TASK + CUT_MARGIN &&
      `${masked.slice(0, -CUT_MARGIN).toWellFormed()}[cut: it has ${task.length} characters]`
    return { ...this.withoutCredentials({ ...link, task: '' }), task: cut || masked }
  }

  principal({ issuer, user, claims, run, instruction, chain, via }: Principal): ShownPrincipal {
    return {
      issuer: this.withoutCredentials(issuer),
      user: this.withoutCredentials(user),
      claims: claims && this.withoutCredentials(claims),
      run: this.withoutCredentials(run),
      instruction: instruction && this.text(instruction),
      chain: chain.map((link) => this.link(link)),
      via: via && this.withoutCredentials(via),
    }
  }

  arguments(args: Arguments, inspection: Inspection = this.inspectArguments(args)): LoggedArguments {
    const { findings } = inspection
    if (this.#mode === 'digest') {
      return { fields: { arguments_digest: `sha256:${digestOf(args.json)}`, findings }, erased: ['/input/arguments'] }
    }
    const { masked, maskedPointers } = this.#mode === 'full' ? inspect(exactValue(args), this.#credentials) : inspection
    const pointers = maskedPointers.map((pointer) => `/input/arguments${pointer}`)
    return { fields: { arguments: masked, findings }, masked: pointers.length > 0 ? pointers : undefined }
  }
}
