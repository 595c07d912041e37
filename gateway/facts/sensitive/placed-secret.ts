// Secrets with no shape of their own, which the format of a file, a URL or a command gives away.
import { findBlocks } from './block-scalar.ts'
import { credentialKind } from './credential-name.ts'
import { isRealBasic } from './http-credential.ts'
import { isPlaceholder, looksReal } from './real-value.ts'
import { eachMatch, type Span } from './span.ts'

type Place = [needed: string | RegExp, pattern: RegExp, isReal: (value: string) => boolean]

const isRandom = (value: string): boolean => looksReal(value, 'key')
const isPassword = (value: string): boolean => looksReal(value, 'password')
/** Where nothing but a password can stand, a plain word is one too. */
const isGiven = (value: string): boolean => value.length >= 6 && !isPlaceholder(value)

// Each pattern ends with the secret, as its only group.
const PLACES: Place[] = [
  // Signed URLs: Azure's shared access signatures, S3, Cloud Storage and CloudFront, and an Azure Function's key.
  [/sig(?:nature)?=/i, /(?:[?&;]|^)(?:sig|(?:x-(?:amz|goog|oss)-)?signature)=([\w%+/=~-]{20,2000})/gim, isRandom],
  ['azurewebsites', /azurewebsites\.net\/[^\s?]{1,200}\?code=([\w%+/=-]{30,200})/g, isRandom],
  ['AWS4-', /, ?Signature=([a-f\d]{64})/g, isRandom],
  // Docker's config.json.
  ['auth', /\bauth["']?: ?["']?([A-Za-z\d+/]{8,8000}={0,2})/g, isRealBasic],
  // .netrc.
  [
    'login',
    /\b(?:machine\s{1,9}\S{1,253}|default)\s{1,20}login\s{1,9}\S{1,200}\s{1,20}password\s{1,9}(\S{1,500})/g,
    isGiven,
  ],
  ['login', /\bmachine\s{1,9}\S{1,253}\s{1,20}password\s{1,9}(\S{1,500})(?=\s{1,20}login\s)/g, isGiven],
  // .pgpass.
  [/:(?:[56]432|\*):/, /^[\w.*-]{1,253}:(?:[56]432|\*):[\w*-]{1,63}:[\w.@-]{1,63}:(\S{1,200})$/gm, isGiven],
  // NuGet's and .NET's settings.
  [
    'value=',
    /\b(?:key|name)="[\w.:-]{0,60}(?:password|secret|token|apikey)"\s{1,9}value="([^"\s]{1,500})/gi,
    isPassword,
  ],
  [/mysql|mariadb/, /\b(?:mysql|mariadb)\w{0,5}(?: [^\n|;&]{0,200}?)? -p["']?([^\s"']{1,200})/g, isPassword],
  [
    /sshpass|login|redis-cli/,
    /\b(?:sshpass|(?:docker|podman|az) login|redis-cli)(?: [^\n|;&]{0,200}?)? -[pa] ["']?([^\s"']{1,200})/g,
    isPassword,
  ],
  // PuTTY's private keys.
  ['Private-Lines', /Private-Lines: \d{1,3}\r?\n((?:[A-Za-z\d+/=]{4,64}\r?\n){1,200})/g, () => true],
]

/** All that the patterns above need, so that most text meets none of them. */
export const PLACE_HINT =
  /sig(?:nature)?=|azurewebsites|auth["']?:|login|:(?:[56]432|\*):|value=|mysql|mariadb|sshpass|redis-cli|Private-Lines|kind"?: ?["']?Secret|value"?:/i

export function findPlacedSecrets(text: string, spans: Span[]): void {
  for (const [needed, pattern, isReal] of PLACES) {
    if (!(typeof needed === 'string' ? text.includes(needed) : needed.test(text))) continue
    eachMatch(pattern, text, ([, value = ''], end) => {
      if (isReal(value)) spans.push({ class: 'secret', start: end - value.length, end })
    })
  }
  findNamedValues(text, spans)
  if (text.includes('kind: ')) findYamlSecrets(text, spans)
  if (/"kind": ?"Secret"/.test(text)) findEntries(JSON_DATA, JSON_ENTRY, text, 0, spans)
}

const NAME = String.raw`(?:name|key)"?: ?["']?([\w./-]{1,100})["']?`
const BETWEEN = String.raw`[,\s]{1,80}"?`
// The other members that AWS's parameter store prints between the two.
const TYPE = String.raw`(?:type"?: ?"?\w{1,20}"?${BETWEEN})?`
const VALUE = String.raw`value"?: ?["']?([^\s"']{1,8000})`
const NAME_FIRST = new RegExp(String.raw`\b${NAME}${BETWEEN}${TYPE}${VALUE}`, 'gi')
const VALUE_FIRST = new RegExp(String.raw`\bvalue": ?"([^\s"]{1,8000})(?=",\s{0,80}"${NAME})`, 'gi')

/** A `name` beside its `value`, in JSON or YAML text. Servers send such text beside the same data as structured content. */
function findNamedValues(text: string, spans: Span[]): void {
  const check = (name = '', value = '', end: number): void => {
    const kind = credentialKind(name)
    if (kind && looksReal(value, kind)) spans.push({ class: 'secret', start: end - value.length, end })
  }
  eachMatch(NAME_FIRST, text, ([, name, value], end) => check(name, value, end))
  eachMatch(VALUE_FIRST, text, ([, value, name], end) => check(name, value, end))
}

/** A YAML document, or an item of the List that kubectl prints. */
const DOCUMENT = /^(?!---).+(?:\r?\n(?!---|- ).*){0,2000}/gm
const YAML_DATA = /^(?:data|stringData):\r?\n(?: .*(?:\r?\n|$)|\r?\n){1,2000}/gm
const ITEM_DATA = /^[ -] (?:data|stringData):\r?\n(?: {3}.*(?:\r?\n|$)|\r?\n){1,2000}/gm
const YAML_ENTRY = /^ +[\w.-]+: ["']?([^\s"']{8}[^\s"']*)/gm
// JSON text has no documents, so beside a Secret every flat `data` counts, a ConfigMap's too.
const JSON_DATA = /"(?:data|stringData)": ?\{[^{}]*/g
const JSON_ENTRY = /": ?"([^\s"]{8}[^\s"]*)/g

function findYamlSecrets(text: string, spans: Span[]): void {
  eachMatch(DOCUMENT, text, ({ 0: document, index }) => {
    if (/^kind: ["']?Secret\b/m.test(document)) findEntries(YAML_DATA, YAML_ENTRY, document, index, spans)
    if (document.startsWith('- ') && /^[ -] kind: ["']?Secret\b/m.test(document))
      findEntries(ITEM_DATA, YAML_ENTRY, document, index, spans)
  })
}

/** The values under a Kubernetes Secret's `data`, whatever their keys. `offset` is where `text` begins. */
function findEntries(block: RegExp, entry: RegExp, text: string, offset: number, spans: Span[]): void {
  eachMatch(block, text, (data) => {
    if (entry === YAML_ENTRY) findBlocks(data[0], offset + data.index, spans, (_, line) => !isPlaceholder(line))
    eachMatch(entry, data[0], ([, value = ''], inData) => {
      const end = offset + data.index + inData
      if (!isPlaceholder(value)) spans.push({ class: 'secret', start: end - value.length, end })
    })
  })
}

const AWS_KEY_ID = /(?<![A-Za-z\d])A[KS]IA[A-Z\d]{16}(?![A-Za-z\d])/g
const AWS_SECRET = /(?<![A-Za-z\d+/])[A-Za-z\d+/]{40}(?![A-Za-z\d+/=])/g
const NEAR = 120

/** An AWS secret is any 40 characters of base64, so it counts only beside its key id, as in the console's CSV. */
export function findAwsSecrets(text: string, spans: Span[]): void {
  eachMatch(AWS_KEY_ID, text, (id, idEnd) => {
    const from = Math.max(0, id.index - NEAR)
    eachMatch(AWS_SECRET, text.slice(from, idEnd + NEAR), ({ 0: value, index }) => {
      if (isAwsSecret(value)) spans.push({ class: 'secret', start: from + index, end: from + index + value.length })
    })
  })
}

export const isAwsKeyId = (value: unknown): boolean => typeof value === 'string' && /^A[KS]IA[A-Z\d]{16}$/.test(value)

/** A commit's hash has the same length, but one letter case. */
export function isAwsSecret(value: string): boolean {
  return /^[A-Za-z\d+/]{40}$/.test(value) && /[a-z]/.test(value) && /[A-Z]/.test(value) && isRandom(value)
}
