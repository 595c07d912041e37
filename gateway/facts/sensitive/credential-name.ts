/**
 * People choose passwords, so a short one is plausible. Machines issue tokens, which are long. Many things are called
 * a key, so that counts only if its value is random.
 */
export type CredentialKind = 'password' | 'token' | 'key'

/** How every credential's name ends, in any letter case. */
export const NAME_ENDING =
  'pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base|[_-]?data)?|auth(?:orization)?|cookie|credential|[_-]pat'

const ENDING = new RegExp(`(?:${NAME_ENDING})s?$`, 'i')
const PASSWORD = /pass(?:word|wd|phrase)s?$|(?:db|user|admin|root|smtp|mail|mysql|redis|ssh|ftp)(?:pass|pwd)$/
const KEY = /(?:api|private|secret|secretaccess|signing|encryption|master|account|sharedaccess|subscription)keys?$/
const OTHER = /(?:secrets?|secretkeybase|authorization|cookies?|credentials?|(?:api|access|auth|refresh)tokens)$/
// Cursors, request ids, and the tokens of parsers, models and currencies.
const PLAIN_TOKEN = new RegExp(
  '(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|resume|resumption|progress|' +
    'cancel|cancellation|idempotency|request|result|publickey|change|max|min|num|per|start|end|stop|first|last|' +
    '^(?:bos|eos|pad|unk|sep|cls|mask|from|to|base|quote|input|output|design|color))token$',
)
// In an environment variable, any other word before KEY is taken for the name of a service.
const PLAIN_KEY = new RegExp(
  '(?:pub|public|publishable|anon|site|host|gpg|pgp|verify|verification|cache|idempotency|dedup|dedupe|partition|sort|' +
    'range|hash|primary|foreign|unique|row|object|s3|file|blob|bucket|storage|project|issue|lookup|index|shard|group|' +
    'message|item|record|state|lock|meta|context|config|flag|feature|query|route|cursor|build|translation|map|id)keys?$',
)
const LIKELY_KEY = new RegExp(
  '(?:(?:access|auth|license|licence|app|application|admin|service|servicerole|client|consumer|session|hmac|jwt|aes|' +
    'deploy|write|ingest|insert|integration|webhook|shared|server|sdk|developer|functions?|openai|anthropic|stripe|' +
    'sendgrid|mailgun|azure|aws|google|gemini|datadog|algolia|twilio)key|(?:client|private|tls)keydata)$',
)

/** What a key or variable holds, going by its name. Undefined when that is no credential. */
export function credentialKind(name: string): CredentialKind | undefined {
  if (!ENDING.test(name)) return undefined
  const folded = name
    .slice(-64)
    .toLowerCase()
    .replace(/[^a-z\d]/g, '')
  if (PASSWORD.test(folded) || name === 'Pwd') return 'password'
  if (folded.endsWith('token')) return PLAIN_TOKEN.test(folded) ? undefined : 'token'
  if (KEY.test(folded) || OTHER.test(folded) || name === '_auth') return 'token'
  if (LIKELY_KEY.test(folded) || /[_-]pat$/i.test(name)) return 'key'
  return /^[A-Z][A-Z\d_]*_KEY$/.test(name) && !PLAIN_KEY.test(folded) ? 'key' : undefined
}
