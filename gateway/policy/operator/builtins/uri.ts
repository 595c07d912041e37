// Go's net/url, which keeps a URI as it was written. A WHATWG URL would resolve dots and mend backslashes.
import { isIPv6 } from 'node:net'
import type { Term } from '../term.ts'
import { type Builtin, fail, percentDecoded, text, Undefined } from './operands.ts'

// RFC 3986, appendix B, with Go's stricter scheme.
const PARTS = /^(?:([a-z][a-z\d+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is
const HOST = /^(?:[\w.~!$&'()*+,;=:\]<>"\u0080-\uffff-]|%25|%[89a-f][\da-f])*$/i
const BAD_ESCAPE = /%(?![\da-f]{2})/i

export const uriBuiltins: Record<string, Builtin> = {
  'uri.parse': (uri) => {
    const { scheme, host, path, query, fragment } = split(text(uri))
    const port = /:(\d*)$/.exec(host)
    const hostname = percentDecoded(host.slice(0, port?.index).replace(/^\[(.*)\]$/s, '$1'))
    const decoded = percentDecoded(path)
    // Go keeps the written path only if it is not how Go itself would escape it.
    const usual = encodeURI(decoded).replace(/[!'()*?#]/g, (it) => `%${it.charCodeAt(0).toString(16).toUpperCase()}`)
    const fields = { scheme, hostname, port: port?.[1], path: decoded, raw_path: path === usual ? decoded : path }
    const all = Object.entries({ ...fields, raw_query: query, fragment: percentDecoded(fragment) })
    return { kind: 'object', entries: all.filter(([, value]) => value) as [Term, Term][] }
  },
  'uri.is_valid': (uri) => {
    try {
      return Boolean(split(text(uri) || fail()))
    } catch (thrown) {
      if (thrown instanceof Undefined) return false
      throw thrown
    }
  },
}

function split(uri: string): Record<'scheme' | 'host' | 'path' | 'query' | 'fragment', string> {
  const [, written = '', rest = '', query = '', fragment = ''] = PARTS.exec(uri) ?? []
  const scheme = written.toLowerCase()
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Go refuses these
  if (/^[^#]*?[\0-\x1f\x7f]/.test(uri) || (!scheme && /^[^/]*:/.test(rest))) fail()
  let [host, path] = ['', scheme && !rest.startsWith('/') ? '' : rest]
  if (rest.startsWith('//') && (scheme || !rest.startsWith('///'))) {
    const [authority = ''] = rest.slice(2).split('/', 1)
    const at = authority.lastIndexOf('@') + 1
    const user = authority.slice(0, at)
    if (/[^\w.:~!$&'()*+,;=%@-]/.test(user) || BAD_ESCAPE.test(user)) fail()
    host = authority.slice(at)
    path = rest.slice(2 + authority.length)
    if (!isHost(host, scheme)) fail()
  }
  if (BAD_ESCAPE.test(path) || BAD_ESCAPE.test(fragment)) fail()
  return { scheme, host, path, query, fragment }
}

function isHost(host: string, scheme: string): boolean {
  const [, address] = /^\[([^%]*)(?:%25(?:[\w.~-]|%20)+)?\](?::\d*)?$/.exec(host) ?? []
  if (address !== undefined) return isIPv6(address)
  // Other schemes may list several hosts, as `mongodb://a:1,b:2` does.
  const colon = /^https?$/.test(scheme) ? host.indexOf(':') : host.lastIndexOf(':')
  return HOST.test(host) && (colon < 0 || /^\d*$/.test(host.slice(colon + 1)))
}
