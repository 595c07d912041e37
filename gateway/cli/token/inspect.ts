import { existsSync } from 'node:fs'
import { decodeProtectedHeader } from 'jose'
import { z } from 'zod'
import { Masker } from '../../audit/masker.ts'
import { Authenticator } from '../../caller/authenticator.ts'
import { openIssuer } from '../../caller/issuer.ts'
import { fixedKeys } from '../../caller/key-set.ts'
import { issuersSchema, providersSchema } from '../../config/issuer-schema.ts'
import { loadSections } from '../../config/load.ts'
import { listenSchema, signingKeysShape } from '../../config/schema.ts'
import { existingSigningKeys } from '../../config/state-dir.ts'
import { pathFrom, publicUrl } from '../../config/values.ts'
import { isLoopback } from '../../http/headers.ts'
import { urlOf } from '../../http/listener.ts'
import { chainExpiry } from '../../model/chain.ts'
import { messageOf } from '../../model/errors.ts'
import { type Claims, DEFAULT_AUDIENCE, GATEWAY_ISSUER } from '../../token/claims.ts'
import { readClaims, readPayload } from '../../token/read.ts'
import type { ConfigOptions, JsonOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { printTable } from '../table.ts'
import { relativeTime, TERMINAL_LOG } from '../wording.ts'
import { readToken } from './common.ts'

export async function inspect(given: string | undefined, { config, json }: ConfigOptions & JsonOptions): Promise<void> {
  const token = await readToken(given)
  const payload = readPayload(token)
  // An identity provider's access token has no chain.
  const claims = 'remit' in payload ? readClaims(token) : undefined
  const checked = existsSync(config)
  const error = checked ? await verify(token, config) : undefined
  if (error) process.exitCode = 1
  const valid = checked ? (error ? `no. ${error}` : `yes, by ${config}`) : `not checked, as there is no ${config}`
  if (json)
    printJson({
      header: decodeProtectedHeader(token),
      claims: claims ?? payload,
      valid: checked ? !error : null,
      error,
    })
  else if (claims) show(claims, valid)
  else showAccessToken(payload, valid)
}

async function verify(token: string, file: string): Promise<string | undefined> {
  const config = loadSections(file, (folder) => ({
    audience: z.string().default(DEFAULT_AUDIENCE),
    issuers: issuersSchema(pathFrom(folder)).default([]),
    identity_providers: providersSchema(pathFrom(folder)),
    ...signingKeysShape(folder),
    oauth: z.object({ public_url: publicUrl }).optional(),
    listen: listenSchema,
  }))
  const issuers = new Map([[GATEWAY_ISSUER, fixedKeys(existingSigningKeys(config).map((key) => key.publicJwk))]])
  for (const it of [...config.issuers, ...config.identity_providers])
    issuers.set(it.issuer, await openIssuer(it, Date.now, TERMINAL_LOG))
  try {
    const { chain } = await new Authenticator({
      audience: config.audience,
      issuers,
      settings: config,
      publicUrl: () => config.oauth?.public_url ?? (isLoopback(config.listen.host) ? urlOf(config.listen) : undefined),
      masker: new Masker('masked', []),
      clock: Date.now,
    }).authenticate(token, routeIn(token))
    return chainExpiry(chain) * 1000 <= Date.now() ? 'A link of its chain has expired.' : undefined
  } catch (error) {
    return messageOf(error)
  } finally {
    await Promise.all([...issuers.values()].map((source) => source.close()))
  }
}

/** An MCP client's access token may be for one upstream's route alone, and is then checked as that route would. */
function routeIn(token: string): string | undefined {
  return /\/mcp\/([\w.-]+)/.exec(String(readPayload(token).aud))?.[1]
}

function showAccessToken(payload: Record<string, unknown>, valid: string): void {
  const text = (name: string, value: unknown): string =>
    name === 'exp' && typeof value === 'number' ? `${value} (${relativeTime(value)})` : JSON.stringify(value)
  printTable([['valid', valid], ...Object.entries(payload).map(([name, value]) => [name, text(name, value)])])
}

function show({ iss, sub, exp, remit }: Claims, valid: string): void {
  printTable([
    ['valid', valid],
    ['issuer', iss === GATEWAY_ISSUER ? `${remit.root_iss} (signed by the gateway)` : iss],
    ['user', sub],
    ['run', remit.run ?? 'one for each host session'],
    ['instruction', remit.instruction ?? '-'],
    ['expires', relativeTime(exp)],
  ])
  print()
  for (const [depth, { agent, type, task, exp: ends, grant, self_grant }] of remit.chain.entries()) {
    const indent = '  '.repeat(depth)
    print(indent + oneLine(`${agent}${type ? ` (${type})` : ''}, ends ${relativeTime(ends)}`))
    for (const [name, value] of Object.entries({ task, grant, self_grant })) {
      if (value) print(`${indent}  ${name}: ${oneLine(typeof value === 'string' ? value : JSON.stringify(value))}`)
    }
  }
}
