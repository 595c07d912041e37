// A token is a bearer and never a cookie, so no other site can make the browser send it.
import { parseExact } from '../json/exact.ts'

const KEY = 'remit-admin-token'
const TIMEOUT_MS = 30_000
export const NOT_ANSWERING = 'The gateway is not answering, so this page may be out of date.'
const WRONG_TOKEN = 'That token is wrong. If it came in a link, the link may have been cut short.'

export interface Session {
  token: string | null
  /** Why the last one was refused. */
  problem?: string
}

let session: Session = { token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) }

export const currentSession = (): Session => session

/** A provider's session lasts an hour, and serves each tab that a notification opens. */
const isProviderSession = (token: string): boolean => token.startsWith('session~')

/** The admin token does not expire, so it is kept for this tab only. */
export function setToken(token: string | null, problem?: string): void {
  const last = session.token
  session = { token, problem }
  sessionStorage.removeItem(KEY)
  if (token === null && localStorage.getItem(KEY) === last) localStorage.removeItem(KEY)
  if (token !== null) (isProviderSession(token) ? localStorage : sessionStorage).setItem(KEY, token)
  dispatchEvent(new Event('session'))
}

/** Signs in from `#token=…`, or on the way back from a provider, and takes that out of the address. */
export async function adoptSession(): Promise<void> {
  const fragment = new URLSearchParams(location.hash.slice(1))
  const token = fragment.get('token')
  const proof = fragment.get('signed-in')
  if (token === null && proof === null) return
  for (const key of ['token', 'signed-in']) fragment.delete(key)
  history.replaceState(null, '', `#${fragment}`)
  if (token !== null) return setToken(token)
  const answer = await fetch('session', { method: 'POST', headers: { 'remit-signed-in': proof ?? '' } })
    .then((response) => response.json())
    .catch(() => ({ error: { message: 'The gateway cannot be reached.' } }))
  setToken(answer.token ?? null, answer.error?.message)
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
  }).catch((error: Error) => {
    const unsure = method === 'GET' ? '' : ' It may still carry this out.'
    throw new Error(error.name === 'TimeoutError' ? NOT_ANSWERING + unsure : 'The gateway cannot be reached.')
  })
  if (response.status === 401 && token !== null && token === session.token)
    setToken(null, isProviderSession(token) ? 'Your session has ended. Sign in again.' : WRONG_TOKEN)
  const answer = await response
    .text()
    .then(parseExact)
    .catch(() => undefined)
  if (!response.ok) throw new Error(answer?.error?.message ?? `The gateway answered HTTP ${response.status}.`)
  return answer
}
