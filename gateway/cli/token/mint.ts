import { existsSync } from 'node:fs'
import { z } from 'zod'
import { loadSections } from '../../config/load.ts'
import { Orchestrator } from '../../sdk/orchestrator.ts'
import { DEFAULT_AUDIENCE } from '../../token/claims.ts'
import { newLink } from '../../token/link.ts'
import { mintToken } from '../../token/mint.ts'
import { usage } from '../wording.ts'
import { type LinkOptions, linkRequest, printToken, signingKeyOf } from './common.ts'

interface MintOptions extends LinkOptions {
  user?: string
  run?: string
  instruction?: string
  issuer?: string
  audience?: string
  host?: boolean
}

export function mint(options: MintOptions): Promise<void> {
  return printToken(rootToken(options), options.json)
}

/** Starts a run, and resolves with its root agent's token. */
export async function rootToken(options: MintOptions): Promise<string> {
  const { user = process.env.USER || process.env.LOGNAME || 'user', run, instruction } = options
  const { grant, ...link } = linkRequest(options)
  const key = signingKeyOf(options)
  if (options.host) {
    const { issuer: iss, audience: aud = DEFAULT_AUDIENCE } = addressing(options)
    const root = newLink({ ...link, grant: { access: 'read', ...grant } }, Date.now())
    const claims = { iss, aud, sub: user, iat: Math.floor(Date.now() / 1000), exp: root.exp }
    return mintToken({ ...claims, remit: { v: 1, host: true, run, instruction, chain: [root] } }, key)
  }
  const { privateKey, kid } = key
  const orchestrator = new Orchestrator({
    ...addressing(options),
    privateKey: { ...privateKey.export({ format: 'jwk' }), kid },
  })
  const started = orchestrator.startRun({ user, run, instruction, ...link, grant: { access: 'read', ...grant } })
  return (await started).token
}

function addressing({ config, issuer, audience }: MintOptions): { issuer: string; audience?: string } {
  if (issuer && !existsSync(config)) return { issuer, audience }
  const stated = loadSections(config, () => ({
    issuers: z.array(z.object({ issuer: z.string() })),
    audience: z.string().optional(),
  }))
  const names = stated.issuers.map((it) => it.issuer)
  const chosen = issuer ?? (names.length === 1 ? names[0] : undefined)
  if (!chosen) throw usage(`Choose the token's issuer with --issuer. ${config} lists: ${names.join(', ')}`)
  return { issuer: chosen, audience: audience ?? stated.audience }
}
