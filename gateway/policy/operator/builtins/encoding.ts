import { createHash, createHmac } from 'node:crypto'
import { isObjectTerm, sortedEntries } from '../term.ts'
import { type Builtin, fail, percentDecoded, text, texts, utf8 } from './operands.ts'

const hash = (algorithm: string): Builtin => {
  return (value) => createHash(algorithm).update(text(value)).digest('hex')
}

const hmac = (algorithm: string): Builtin => {
  return (value, key) => createHmac(algorithm, text(key)).update(text(value)).digest('hex')
}

export const encodingBuiltins: Record<string, Builtin> = {
  'crypto.md5': hash('md5'),
  'crypto.sha1': hash('sha1'),
  'crypto.sha256': hash('sha256'),
  'crypto.hmac.sha256': hmac('sha256'),
  'crypto.hmac.sha512': hmac('sha512'),
  'base64url.encode_no_pad': (value) => Buffer.from(text(value)).toString('base64url'),
  'hex.encode': (value) => Buffer.from(text(value)).toString('hex'),
  'hex.decode': (value) => {
    const hex = text(value)
    return hex.length % 2 === 0 && /^[\da-f]*$/i.test(hex) ? utf8(Buffer.from(hex, 'hex')) : fail()
  },
  'urlquery.encode': (value) => escapeQuery(text(value)),
  'urlquery.decode': (value) => unescapeQuery(text(value)),
  'urlquery.encode_object': (object) =>
    sortedEntries(isObjectTerm(object) ? object : fail())
      .flatMap(([key, values]) => texts(values).map((value) => `${escapeQuery(text(key))}=${escapeQuery(value)}`))
      .join('&'),
  'urlquery.decode_object': (query) => {
    const found = new Map<string, string[]>()
    for (const pair of text(query).split('&').filter(Boolean)) {
      if (pair.includes(';')) fail()
      const [name = '', ...rest] = pair.split('=')
      const key = unescapeQuery(name)
      const values = found.get(key) ?? []
      values.push(unescapeQuery(rest.join('=')))
      found.set(key, values)
    }
    return { kind: 'object', entries: [...found] }
  },
}

function escapeQuery(value: string): string {
  return encodeURIComponent(value)
    .replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+')
}

function unescapeQuery(value: string): string {
  if (/%(?![\da-f]{2})/i.test(value)) fail()
  return percentDecoded(value.replaceAll('+', ' '))
}
