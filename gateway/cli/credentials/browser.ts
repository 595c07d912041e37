// The browser's part of `remit login`: a loopback redirect, as RFC 8252 has it for native applications.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { beginConnecting, finishConnecting } from '../../credentials/authorization.ts'
import type { Stored } from '../../credentials/vault.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import type { UpstreamSettings } from '../../upstream/transport.ts'
import { printError } from '../output.ts'

export interface BrowserOptions {
  port?: string
  open: boolean
}

export const WAIT_MS = 600_000

export function showLink(url: string, { open }: BrowserOptions): void {
  printError(`Open this link to connect:\n\n  ${url}\n`)
  const program = process.env.BROWSER || (process.stderr.isTTY && (process.platform === 'darwin' ? 'open' : 'xdg-open'))
  if (!open || !program) return
  // The link has been printed, so a machine with no browser is no fault.
  spawn(program, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref()
}

export async function authorize(
  settings: UpstreamSettings,
  allows: (origin: string) => boolean,
  options: BrowserOptions,
): Promise<Stored> {
  const server = createServer()
  try {
    await once(server.listen(Number(options.port ?? 0), '127.0.0.1'), 'listening')
    const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`
    const { url, pending } = await beginConnecting(settings, { redirectUri, allows })
    showLink(url, options)
    const callback = await new Promise<URLSearchParams>((resolve, reject) => {
      setTimeout(() => reject(new Error('nobody came back from the link in ten minutes')), WAIT_MS).unref()
      server.on('request', (request, response) => {
        const query = new URLSearchParams(request.url?.split('?')[1])
        // Any page can make the browser call a loopback port, and that must not end the wait.
        if (query.get('state') !== pending.flow.state) return void response.writeHead(404).end()
        response
          .writeHead(200, { 'content-type': 'text/plain' })
          .end('You can close this tab, and go back to the terminal.', () => resolve(query))
      })
    })
    return await finishConnecting(settings, pending, callback, Date.now())
  } catch (error) {
    throw new RemitError('refused', `Nothing was connected: ${messageOf(error)}.`)
  } finally {
    server.close()
    server.closeAllConnections()
  }
}
