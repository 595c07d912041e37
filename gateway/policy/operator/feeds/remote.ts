import { readFile } from 'node:fs/promises'
import { rootCertificates } from 'node:tls'
import { messageOf } from '../../../model/errors.ts'
import { HttpClient, TooLargeError } from '../../../outbound/client.ts'
import { MAX_POLICY_BYTES, TOO_LARGE } from '../bundle/archive.ts'
import { digestOf } from '../bundle/contents.ts'
import { openBundle } from '../bundle/signature.ts'
import { refuse } from '../refusal.ts'
import type { PolicyOrigin } from '../settings.ts'
import type { Feed } from './feed.ts'
import { keyStamp } from './local.ts'

const TIMEOUT_MS = 30_000

type UrlOrigin = Extract<PolicyOrigin, { kind: 'url' }>

interface Download {
  archive: Uint8Array
  digest: string
  etag?: string
}

export function urlFeed(origin: UrlOrigin, signal: AbortSignal): Feed {
  const url = new URL(origin.url)
  let http: HttpClient | undefined
  let last: Download | undefined
  return {
    // A query may hold a signature.
    name: url.origin + url.pathname,
    async poll(known) {
      http ??= await connect(origin.caFile)
      last = await download(origin, last, http, signal)
      const { archive, digest } = last
      const tag = `${digest} ${await keyStamp(origin.publicKeyFile)}`
      if (tag === known) return undefined
      return { tag, open: async () => ({ files: await openBundle(archive, origin.publicKeyFile) }) }
    },
    close: async () => http?.close(),
  }
}

async function connect(caFile: string | undefined): Promise<HttpClient> {
  const read = (file: string): Promise<string> =>
    readFile(file, 'utf8').catch((thrown) => refuse(`Cannot read policy.ca_file: ${messageOf(thrown)}`))
  const ca = caFile === undefined ? undefined : [...rootCertificates, await read(caFile)]
  return new HttpClient({ tls: { ca } })
}

async function download(
  { url, headers }: UrlOrigin,
  last: Download | undefined,
  http: HttpClient,
  signal: AbortSignal,
): Promise<Download> {
  const conditional = last?.etag ? { ...headers, 'if-none-match': last.etag } : headers
  const answer = await http
    .request(url, { headers: conditional, signal, maxBytes: MAX_POLICY_BYTES, timeoutMs: TIMEOUT_MS })
    .catch((thrown: unknown) =>
      refuse(thrown instanceof TooLargeError ? `Packed, ${TOO_LARGE}.` : `Cannot fetch it: ${messageOf(thrown)}.`),
    )
  const { status, statusText, body: archive } = answer
  if (status === 304 && last) return last
  if (status !== 200) refuse(`Its server answered ${statusText.replace('HTTP ', '')}. ${adviceFor(status)}`)
  return { archive, digest: digestOf([archive]), etag: [answer.headers.etag].flat()[0] }
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) return 'Check the credential in policy.headers.'
  if (status >= 300 && status < 400)
    return 'Redirects are followed only within the origin; set policy.bundle to the final URL.'
  return 'Check policy.bundle.'
}
