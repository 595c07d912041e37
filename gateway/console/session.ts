// The admin token is a bearer and never a cookie, so no other site can make the browser send it.
import { parseExact } from '../json/exact.ts'

const KEY = 'remit-admin-token'
const TIMEOUT_MS = 30_000

export interface Session {
  token: string | null
  /** The gateway refused the last one. */
  rejected: boolean
}

let session: Session = { token: sessionStorage.getItem(KEY), rejected: false }

export const currentSession = (): Session => session

/** Kept for this tab only. */
export function setToken(token: string | null, rejected = false): void {
  session = { token, rejected }
  if (token === null) sessionStorage.removeItem(KEY)
  else sessionStorage.setItem(KEY, token)
  dispatchEvent(new Event('session'))
}

/** Signs in from `#token=…`, and takes that out of the address. */
export function adoptToken(): void {
  const fragment = new URLSearchParams(location.hash.slice(1))
  const token = fragment.get('token')
  if (token === null) return
  fragment.delete('token')
  history.replaceState(null, '', `#${fragment}`)
  setToken(token)
}

/** Calls a route under /admin/v1. Throws an error whose message is for the operator. */
export async function ask<T>(path: string, method = 'GET', body?: object): Promise<T> {
  const { token } = session
  // Anything else cannot go in a header, and is no admin token.
  const bearer = /^[\x21-\x7e]+$/.test(token ?? '') ? token : ''
  const response = await fetch(`../admin/v1/${path}`, {
    method,
    headers: { authorization: `Bearer ${bearer}`, 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error('The gateway cannot be reached.')
  })
  if (response.status === 401 && token !== null && token === session.token) setToken(null, true)
  const answer = await response
    .text()
    .then(parseExact)
    .catch(() => undefined)
  if (!response.ok) throw new Error(answer?.error?.message ?? `The gateway answered HTTP ${response.status}.`)
  return answer
}
