import { randomUUID } from 'node:crypto'
import { SignJWT } from 'jose/jwt/sign'
import { maskText } from '../facts/sensitive/index.ts'
import { maskedClasses } from '../facts/sensitive/marks.ts'
import type { Chain, Link, UserClaims } from '../model/chain.ts'
import { RemitError } from '../model/errors.ts'
import { type Claims, MAX_TOKEN_BYTES, parseClaims, TOKEN_TYPE } from './claims.ts'
import type { SigningKey } from './keys.ts'

// Bytes of prose that a token keeps. The tighter pairs are for chains whose grants leave little room.
const PROSE_BYTES = [
  { instruction: 2000, task: 400 },
  { instruction: 400, task: 80 },
]

/**
 * Signs a token, with its prose masked and shortened. Refuses invalid claims and a token over 8 KiB.
 * `userClaims` stand beside the registered claims, where an issuer's `claims` setting finds them.
 */
export async function mintToken(
  unchecked: Omit<Claims, 'jti'>,
  key: SigningKey,
  userClaims?: UserClaims,
): Promise<string> {
  const claims = parseClaims({ ...unchecked, jti: randomUUID() })
  // Masked first: shortening could cut a secret to a stump that no detector knows.
  const masked = mapProse(claims.remit, (text) => maskText(text))
  let size = 0
  for (const bytes of PROSE_BYTES) {
    const remit = mapProse(masked, (text, field) => shorten(text, bytes[field]))
    const token = await new SignJWT({ ...userClaims, ...claims, remit })
      .setProtectedHeader({ alg: key.alg, typ: TOKEN_TYPE, kid: key.kid })
      .sign(key.privateKey)
    size = token.length
    if (size <= MAX_TOKEN_BYTES) return token
  }
  throw new RemitError(
    'invalid-token',
    `The token would be ${size} bytes, and the limit is ${MAX_TOKEN_BYTES}. ` +
      (userClaims || claims.remit.claims ? "The user's claims count towards it. " : '') +
      'Use patterns such as github/issue_* in place of long lists, or move the grant to an `agents` entry.',
  )
}

function mapProse(
  remit: Claims['remit'],
  change: (text: string, field: 'instruction' | 'task') => string,
): Claims['remit'] {
  const link = (it: Link): Link => (it.task ? { ...it, task: change(it.task, 'task') } : it)
  const [root, ...rest] = remit.chain
  const chain: Chain = [link(root), ...rest.map(link)]
  return { ...remit, chain, instruction: remit.instruction && change(remit.instruction, 'instruction') }
}

/** Cuts from the middle, because a prompt's limits tend to come at its end. The marks of masking stay, for screening. */
function shorten(text: string, maxBytes: number): string {
  const marks = maskedClasses(text).map((name) => `[masked:${name}] `)
  const gap = ` … ${marks.join('')}${marks.length > 0 ? '… ' : ''}`
  let short = text
  let keep = maxBytes / 2
  for (; keep > 0 && Buffer.byteLength(JSON.stringify(short)) > maxBytes; keep = Math.floor(keep * 0.9)) {
    if (keep * 2 < text.length) short = `${text.slice(0, keep)}${gap}${text.slice(-keep)}`.toWellFormed()
  }
  return short
}
