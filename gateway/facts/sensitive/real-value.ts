import type { CredentialKind } from './credential-name.ts'
import { isSampleJwt } from './jwt.ts'
import { isSampleKey } from './vendor-key.ts'

// The start of a long value says enough, and a bound keeps every test below cheap.
export const JUDGED_LENGTH = 80
const SCHEME = /^(?:bearer|basic|token|bot) +/i
const REFERENCE =
  /^(?:\$[A-Za-z_]\w*$|\$env:|%\w+%$|%\(|[<[{(]|\.{0,2}\/[\w.-]+\/[a-z.]|~\/|[A-Za-z]:\\|arn:|env:)|\$[{(]|[{#]\{|:\/\//
const FILE = /\.(?:pem|key|json|ya?ml|txt|env|p12|jwk|[cm]?[jt]s|md|html)$/
const STAND_IN_WORD =
  /(?:^|[^a-z])(?:your|example|sample|dummy|fake|mock|placeholder|redacted|masked|change[_-]?(?:me|it|this)|replace|todo|xxxx)|\*{3}|\.{3}|…|•/i
const STOCK =
  /^(?:(?:my|the|test|some|new|old|db|user|api|access|refresh|auth|client|pass(?:word|wd)?|secret|token|key|value|foo|bar|abc(?:d(?:ef?)?)?|xyz|def|456|789|123(?:4(?:56?)?)?|\d$)[_-]?){1,5}$/i
const SEQUENCE = /abcdefg|1234567/i
const SEMVER_OR_DATE = /^(?:[~^>=v]{0,2}\d+\.\d+\.[\dx]|\d{4}-\d\d-\d\d)/
const JARGON =
  /^(?:base(?:32|64)|sha-?[1-5]|utf-?(?:8|16)|u?int(?:8|16|32|64)|md5|argon2|pbkdf2|x509|aws4-|\d+-(?:bit|byte|char))/i
const PASSPHRASE = /^[a-z]{3,}(?:-[a-z]{3,}){3,}$/
const CREDENTIAL_WORD = /pass|secret|token|key/

/** Whether a value that stands where a credential belongs is one, and not a placeholder, a reference or a label. */
export function looksReal(whole: string, kind: CredentialKind): boolean {
  const value = whole.slice(0, JUDGED_LENGTH).replace(SCHEME, '')
  if (value.length < (kind === 'password' ? 6 : 8) || isPlaceholder(value) || isSampleJwt(whole)) return false
  // Cookie lists aside, a value with spaces is a label or a sentence.
  if (/\s/.test(value.replaceAll('; ', ';')) || FILE.test(value) || SEMVER_OR_DATE.test(value)) return false
  if (value.length < 20 && JARGON.test(value)) return false
  if (kind === 'key') return isRandom(value)
  if (kind === 'password') {
    if (PASSPHRASE.test(value)) return !CREDENTIAL_WORD.test(value)
    return /\d/.test(value) || (/[a-z]/i.test(value) && /.[!@#$%^&*]/.test(value)) || isRandomLetters(value, 8)
  }
  return (/\d/.test(value) && /[a-z]/i.test(value) && !isWords(value)) || isRandomLetters(value)
}

export function isPlaceholder(whole: string): boolean {
  const value = whole.slice(0, JUDGED_LENGTH)
  return (
    REFERENCE.test(value) ||
    STAND_IN_WORD.test(value) ||
    STOCK.test(value) ||
    SEQUENCE.test(value) ||
    isSampleKey(value) ||
    /^(.)\1*$/.test(value)
  )
}

/** A UUID, or a long run of letters and digits that does not read as words. */
function isRandom(value: string): boolean {
  if (/^[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}$/i.test(value)) return true
  if (value.length < 16 || !/^[\w+/=.~%:-]+$/.test(value)) return false
  const changes = value.match(/\d(?=[A-Za-z])|[A-Za-z](?=\d)/g)?.length ?? 0
  const isCamelCase = /^[a-z]*(?:[A-Z][a-z]{2,12}\d{0,3}){2,12}$/.test(value)
  if (/[A-Za-z\d]{14}/.test(value) && changes >= 2 && !isCamelCase) return true
  return isRandomLetters(value) || /^[A-Z\d]{20,}$/.test(value)
}

/** `oauth2-client`, `BASE64_TOKEN`: names, in which a digit is rare. */
function isWords(value: string): boolean {
  return value.replace(/\D/g, '').length <= 2 && !/\d[a-z]/.test(value) && !isRandomLetters(value)
}

/** Random letters change case about every other place; camelCase does so far less. */
function isRandomLetters(value: string, minLength = 16): boolean {
  return value.length >= minLength && (value.match(/[a-z][A-Z]/g)?.length ?? 0) >= 2 && wordShare(value) < 0.4
}

function wordShare(value: string): number {
  return (value.match(/[a-z]{3,}/g) ?? []).filter((run) => /[aeiou]/.test(run)).join('').length / value.length
}
