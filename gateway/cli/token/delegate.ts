import { compactVerify } from 'jose'
import { chainExpiry } from '../../model/chain.ts'
import { RemitError } from '../../model/errors.ts'
import { Agent } from '../../sdk/agent.ts'
import { signChain } from '../../sdk/signer.ts'
import { type LinkRequest, newLink } from '../../token/link.ts'
import { readClaims, readUserClaims } from '../../token/read.ts'
import { usage } from '../wording.ts'
import { type LinkOptions, linkRequest, printToken, readToken, signingKeyOf } from './common.ts'

interface DelegateOptions extends LinkOptions {
  task?: string
  gateway?: string
  quarantine?: boolean
}

export async function delegate(given: string | undefined, options: DelegateOptions): Promise<void> {
  const parent = await readToken(given)
  const { gateway, task, quarantine } = options
  const request = { ...linkRequest(options), task, quarantine }
  const launch = async (): Promise<string> => (await Agent.fromToken(parent, { gateway }).delegate(request)).token
  await printToken(gateway ? launch() : signOffline(parent, request, options), options.json)
}

async function signOffline(parent: string, request: LinkRequest, options: DelegateOptions): Promise<string> {
  const claims = readClaims(parent)
  const key = signingKeyOf(options)
  // Signing a parent that nobody checked would turn any forged chain into a real one.
  await compactVerify(parent, key.publicJwk).catch(() => {
    throw usage("This key did not sign the parent's token. Name the key that did with --key, or use --gateway.")
  })
  const { chain, host } = claims.remit
  if (host) throw usage("A host token's sub-agents are named by its hooks, and get no tokens.")
  if (Math.min(claims.exp, chainExpiry(chain)) * 1000 <= Date.now())
    throw new RemitError('refused', "The parent's token has expired.")
  return signChain(
    claims,
    [...chain, newLink(request, Date.now(), chain)],
    { key, clock: Date.now },
    readUserClaims(parent),
  )
}
