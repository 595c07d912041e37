import { readFile, stat } from 'node:fs/promises'
import { codeOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { decodeText } from '../model/text.ts'
import { HttpClient } from '../outbound/client.ts'
import { type DiscoverySettings, discoveryUrl, endpointOf, readDiscovery } from './discovery.ts'
import type { KeySource } from './key-set.ts'
import { type KeyLocation, PolledKeys } from './polled-keys.ts'

export interface IssuerSettings extends DiscoverySettings {
  /** With neither of these two, the keys are found by discovery. */
  jwks_file?: string
  jwks_url?: string
  ca_file?: string
  /** Holds a bearer token for `jwks_url`. Read on every fetch, since Kubernetes rotates it. */
  token_file?: string
  /** Seconds. */
  refresh?: number
  max_stale: number
  /** The claims of its tokens that policies see. */
  claims?: string[]
  /** The identity provider whose users its `sub` names. They sign in there to connect an upstream. */
  users_of?: string
}

export const MAX_JWKS_BYTES = 1024 * 1024
const FETCH_TIMEOUT_MS = 5000
const TOO_LARGE = `it is larger than ${MAX_JWKS_BYTES} bytes`

/** Resolves after the first look. A failed one is no error here: the source says so and keeps trying. */
export async function openIssuer(settings: IssuerSettings, clock: Clock, log: Logger): Promise<KeySource> {
  const file = settings.jwks_file
  const source = new PolledKeys(file ? fileLocation(file) : await urlLocation(settings), {
    intervalMs: (settings.refresh ?? (file ? 1 : 30)) * 1000,
    cooldownMs: file ? 20 : 1000,
    maxStaleMs: settings.max_stale * 1000,
    clock,
    log,
  })
  await source.refresh()
  return source
}

function fileLocation(path: string): KeyLocation {
  return {
    name: path,
    async read() {
      try {
        if ((await stat(path)).size > MAX_JWKS_BYTES) throw new Error(TOO_LARGE)
        return decodeText(await readFile(path))
      } catch (error) {
        if (codeOf(error) === 'ENOENT') return undefined
        throw error
      }
    },
  }
}

async function urlLocation(settings: IssuerSettings): Promise<KeyLocation> {
  const { ca_file, token_file, jwks_url } = settings
  const http = new HttpClient({ tls: ca_file ? { ca: await readFile(ca_file) } : {} })
  const get = async (url: string): Promise<string> => {
    const token = token_file && decodeText(await readFile(token_file)).trim()
    const headers = {
      accept: 'application/jwk-set+json, application/json',
      ...(token && { authorization: `Bearer ${token}` }),
    }
    const answer = await http.request(url, { headers, maxBytes: MAX_JWKS_BYTES, timeoutMs: FETCH_TIMEOUT_MS })
    if (answer.status !== 200) throw new Error(`it answered ${answer.statusText}`)
    return decodeText(answer.body)
  }
  const first = jwks_url ?? discoveryUrl(settings.issuer)
  const { origin, pathname } = new URL(first)
  return {
    name: origin + pathname,
    read: async () => get(jwks_url ?? endpointOf(readDiscovery(await get(first), settings), 'jwks_uri', settings)),
    close: () => http.close(),
  }
}
