import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { SignJWT } from 'jose'
import { generateKey, importSigningKey } from '../../gateway/token/keys.ts'
import { scratch } from '../support/gateway.ts'

export const LOGIN = 'https://login.example'
const key = importSigningKey(generateKey('ES256'))

/** An entry of `identity_providers` whose tokens `accessToken` signs. */
export function provider(settings = {}, signer = key) {
  const jwks_file = join(scratch(), 'provider.json')
  writeFileSync(jwks_file, JSON.stringify({ keys: [signer.publicJwk] }))
  return { issuer: LOGIN, audience: 'api://remit', jwks_file, grant: { access: 'write' }, ...settings }
}

export function accessToken(claims = {}, header = { typ: 'JWT' }, signer = key) {
  const iat = Math.floor(Date.now() / 1000)
  return new SignJWT({ iss: LOGIN, aud: 'api://remit', sub: 'ana', iat, exp: iat + 600, ...claims })
    .setProtectedHeader({ alg: signer.alg, kid: signer.kid, ...header })
    .sign(signer.privateKey)
}
