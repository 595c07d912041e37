import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { readKeyFile } from '../../config/key-file.ts'
import { lastLink } from '../../model/chain.ts'
import { RemitError } from '../../model/errors.ts'
import type { SigningKey } from '../../token/keys.ts'
import type { LinkRequest } from '../../token/link.ts'
import { readClaims } from '../../token/read.ts'
import { grantOf, readGrant } from '../grant.ts'
import type { ConfigOptions, GrantOptions, JsonOptions } from '../options.ts'
import { print, printJson } from '../output.ts'
import { usage } from '../wording.ts'

export interface LinkOptions extends GrantOptions, ConfigOptions, JsonOptions {
  selfGrant?: string
  agent?: string
  type?: string
  ttl: string
  key?: string
}

export function linkRequest(options: LinkOptions): LinkRequest {
  const { agent, type, ttl, selfGrant } = options
  return {
    agent,
    type,
    ttl,
    grant: grantOf(options),
    self_grant: selfGrant === undefined ? undefined : readGrant(selfGrant, '--self-grant'),
  }
}

export function signingKeyOf({ key, config }: LinkOptions): SigningKey {
  const path = key ?? join(dirname(config), 'orchestrator.jwk')
  if (key || existsSync(path)) return readKeyFile(path)
  throw usage(`There is no key at ${path}. Run \`remit init\`, or name one with --key.`)
}

/** Reads a token from the argument, standard input or the environment. A pasted `Bearer ` is fine. */
export async function readToken(given: string | undefined): Promise<string> {
  const piped = given === '-' || (given === undefined && !process.env.REMIT_TOKEN && !process.stdin.isTTY)
  const token = (piped ? await text(process.stdin) : (given ?? process.env.REMIT_TOKEN ?? '')).trim()
  if (!token) throw usage('Give a token: as an argument, on standard input, or in REMIT_TOKEN.')
  return token.replace(/^(authorization:\s*)?bearer\s+/i, '')
}

/** Invalid claims come from the flags here, so they are bad usage. */
export async function printToken(minting: Promise<string>, json: boolean | undefined): Promise<void> {
  const token = await minting.catch((error: unknown) => {
    throw error instanceof RemitError && error.name === 'RemitError' && error.code === 'invalid-token'
      ? usage(error.message)
      : error
  })
  const { remit, exp } = readClaims(token)
  if (json) printJson({ token, run: remit.run, agent: lastLink(remit.chain).agent, expires_at: exp })
  else print(token)
}
