import { readFile, stat } from 'node:fs/promises'
import { codeOf } from '../model/errors.ts'
import type { Clock, Logger } from '../model/runtime.ts'
import { decodeText } from '../model/text.ts'
import { HttpClient } from '../outbound/client.ts'
import type { KeySource } from './key-set.ts'
import { type KeyLocation, PolledKeys } from './polled-keys.ts'

export interface IssuerSettings {
  issuer: string
  jwks_file?: string
  jwks_url?: string
  ca_file?: string
  /** Holds a bearer token for `jwks_url`. Read on every fetch, since Kubernetes rotates it. */
  token_file?: string
  /** Seconds. */
  refresh?: number
  max_stale: number
}

export const MAX_JWKS_BYTES = 1024 * 1024
const FETCH_TIMEOUT_MS = 5000
const TOO_LARGE = `it is larger than ${MAX_JWKS_BYTES} bytes`

/** Resolves after the first look. A failed one is no error here: the source says so and keeps trying. */
export async function openIssuer(settings: IssuerSettings, clock: Clock, log: Logger): Promise<KeySource> {
  const { jwks_file: file, jwks_url: url = '' } = settings
  const source = new PolledKeys(file ? fileLocation(file) : await urlLocation(url, settings), {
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

async function urlLocation(url: string, { ca_file, token_file }: IssuerSettings): Promise<KeyLocation> {
  const http = new HttpClient({ tls: ca_file ? { ca: await readFile(ca_file) } : {} })
  const { origin, pathname } = new URL(url)
  return {
    name: origin + pathname,
    async read() {
      const token = token_file && decodeText(await readFile(token_file)).trim()
      const headers = {
        accept: 'application/jwk-set+json, application/json',
        ...(token && { authorization: `Bearer ${token}` }),
      }
      const answer = await http.request(url, { headers, maxBytes: MAX_JWKS_BYTES, timeoutMs: FETCH_TIMEOUT_MS })
      if (answer.status !== 200) throw new Error(`it answered ${answer.statusText}`)
      return decodeText(answer.body)
    },
    close: () => http.close(),
  }
}
