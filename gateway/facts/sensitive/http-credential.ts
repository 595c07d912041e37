import { decode } from './decode.ts'
import { isReservedDomain } from './email.ts'
import { isPlaceholder, looksReal } from './real-value.ts'
import { eachMatch, type Span } from './span.ts'

// People leave an `@` in a password unescaped, so the last one ends it.
const USER_INFO = /:\/\/([^\s/?#"`<>\\]+)@([\w.-]*)/g
const STOCK_PASSWORD = /^(?:pwd?|p|b|\d{1,5}|x-oauth-basic|:\w+)$/i

export function findUrlCredentials(text: string, spans: Span[]): void {
  if (!text.includes('://')) return
  eachMatch(USER_INFO, text, (match) => {
    const [, userInfo = '', host = ''] = match
    const colon = userInfo.indexOf(':')
    const user = colon < 0 ? userInfo : userInfo.slice(0, colon)
    const password = userInfo.slice(user.length + 1)
    const start = match.index + 3
    if (user.length >= 20 && looksReal(user, 'token') && !user.includes('.')) {
      spans.push({ class: 'secret', start, end: start + userInfo.length })
    } else if (isRealPassword(decode(password)?.text ?? password, user, host)) {
      spans.push({ class: 'secret', start: start + colon + 1, end: start + userInfo.length })
    }
  })
}

/** Its place marks it as a password, so a plain word counts too, unless the URL is plainly a sample. */
function isRealPassword(password: string, user: string, host: string): boolean {
  if (password.length < 3 || password === user || STOCK_PASSWORD.test(password) || isPlaceholder(password)) return false
  return !isReservedDomain(host) || looksReal(password, 'password')
}

const AUTHORIZATION = /\b(?:(bearer)|basic)[ +]([\w.~+/-]{8}[\w.~+/-]*={0,2})/gi
// From RFC 6750 and RFC 7617.
const DOCUMENTED = /^(?:mF_9\.B5f-4\.1JqM|Aladdin:open sesame)$/

export function findAuthorizations(text: string, spans: Span[]): void {
  eachMatch(AUTHORIZATION, text, ([, bearer, value = ''], end) => {
    if (bearer ? isRealBearer(value) : isRealBasic(value)) {
      spans.push({ class: 'secret', start: end - value.length, end })
    }
  })
}

function isRealBearer(value: string): boolean {
  return value.length >= 12 && !DOCUMENTED.test(value) && looksReal(value, 'token')
}

export function isRealBasic(value: string): boolean {
  const base64 = /^[A-Za-z\d+/]{8,400}/.exec(value)?.[0]
  if (!base64 || base64.length % 4 === 1) return false
  const pair = atob(base64)
  const [, user, password] = /^([\w.@\\+-]*):([ -~]*)$/.exec(pair) ?? []
  if (user === undefined || DOCUMENTED.test(pair)) return false
  return password ? !isPlaceholder(password) : looksReal(user, 'token')
}

const CURL_USER = /\s(?:-u|--user)[ =]["']?[\w.@-]{1,64}:([^\s"']+)/g

export function findCurlPasswords(text: string, spans: Span[]): void {
  if (!text.includes('curl ')) return
  eachMatch(CURL_USER, text, ([, password = ''], end) => {
    if (/\D/.test(password) && looksReal(password, 'password')) {
      spans.push({ class: 'secret', start: end - password.length, end })
    }
  })
}

const COOKIES = /\bcookie["']?: ?["']?((?:[\w.-]{1,100}=[^\s;"']*(?:; ?)?){1,100})/gi

/** Any cookie may be the session, so one that looks real masks the header's whole list. */
export function findCookies(text: string, spans: Span[]): void {
  eachMatch(COOKIES, text, ([, list = ''], end) => {
    if (hasRealCookie(list)) spans.push({ class: 'secret', start: end - list.length, end })
  })
}

function hasRealCookie(list: string): boolean {
  return list.split(';', 100).some((cookie) => looksReal(cookie.slice(cookie.indexOf('=') + 1), 'token'))
}
