import { X509Certificate } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { ConnectionOptions } from 'node:tls'
import { loadSections } from '../config/load.ts'
import { adminSchema, stateDirSchema } from '../config/schema.ts'
import { ADMIN_TOKEN_FILE } from '../config/state-dir.ts'
import { readTextFile } from '../config/text-file.ts'
import { tlsClientSchema } from '../config/tls-schema.ts'
import { pathFrom } from '../config/values.ts'
import { urlOf } from '../http/listener.ts'
import { readCertificates } from '../http/tls.ts'
import { parseExact } from '../json/exact.ts'
import { isObject, tryParse, valueAt } from '../json/value.ts'
import { messageOf, RemitError } from '../model/errors.ts'
import { HttpClient } from '../outbound/client.ts'
import type { AdminOptions } from './options.ts'

const BOUNDS = { maxBytes: 256 * 1024 * 1024, timeoutMs: 30_000 }

/** Calls a route under /admin/v1 of the running gateway. Each part of `path` is one segment. */
export async function askAdmin<T>(
  options: AdminOptions,
  method: string,
  path: string[],
  body?: object,
  query = '',
): Promise<T> {
  const { url, token, tls } = locate(options)
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  // The address in the configuration is on this machine.
  const http = new HttpClient({ tls, direct: !options.adminUrl })
  const request = { method, headers, body: body && JSON.stringify(body), ...BOUNDS }
  const response = await http
    .request(`${url}/admin/v1/${path.map(encodeURIComponent).join('/')}${query}`, request)
    .catch((error: Error) => {
      throw new RemitError(
        'gateway-unavailable',
        `Cannot reach the admin listener at ${url} (${messageOf(error)}). Is \`remit serve\` running?`,
      )
    })
  const { status, statusText } = response
  const answer = tryParse(response.body.toString(), parseExact)
  // A proxy's sign-in page also comes with 200, and must not be taken for a change that was made.
  if (status === 204 || (status < 300 && isObject(answer))) return answer as T
  const why = String(valueAt(answer, 'error', 'message') ?? `${url} answered ${statusText}, and not as Remit does.`)
  if (status !== 401) throw new RemitError('refused', why)
  const advice = 'Check admin.token, or pass --admin-url and set REMIT_ADMIN_TOKEN.'
  throw new RemitError('refused', `The gateway at ${url} refused the admin token. ${advice} It said: ${why}`)
}

function locate({ config: file, adminUrl }: AdminOptions): { url: string; token: string; tls?: ConnectionOptions } {
  const given = process.env.REMIT_ADMIN_TOKEN
  if (adminUrl && given) return { url: adminUrl.replace(/\/+$/, ''), token: given }
  const { admin, state_dir, tls } = loadSections(file, (folder) => ({
    admin: adminSchema,
    state_dir: stateDirSchema(folder),
    tls: tlsClientSchema(pathFrom(folder)).optional(),
  }))
  const generated = join(state_dir, ADMIN_TOKEN_FILE)
  const token = admin.token ?? (existsSync(generated) ? readTextFile(generated).trim() : given)
  if (!token)
    throw new RemitError(
      'gateway-unavailable',
      `There is no admin token at ${generated}. Has \`remit serve\` been started?`,
    )
  const certFile = tls?.listeners.includes('admin') ? tls.cert_file : undefined
  if (adminUrl) return { url: adminUrl.replace(/\/+$/, ''), token }
  return {
    url: urlOf(admin.listen, certFile !== undefined),
    token,
    tls: certFile ? pinnedTo(certFile) : undefined,
  }
}

/** Trusts the gateway's own certificate and no other, since that seldom names the loopback address that is used here. */
function pinnedTo(certFile: string): ConnectionOptions {
  let own: X509Certificate
  try {
    own = new X509Certificate(readCertificates(certFile)[0] ?? '')
  } catch (error) {
    throw new RemitError('invalid-config', `tls.cert_file: ${messageOf(error)}`)
  }
  const checkServerIdentity = (_: string, { raw }: { raw: Buffer }): Error | undefined =>
    raw.equals(own.raw) ? undefined : new Error(`its certificate is not the one in ${certFile}`)
  return { ca: own.toString(), allowPartialTrustChain: true, checkServerIdentity }
}
