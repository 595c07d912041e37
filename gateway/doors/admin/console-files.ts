import { hash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { type Context, Hono } from 'hono'
import type { App } from '../../http/listener.ts'

// The same folder whether this file runs from gateway/ or from dist/.
const BUILT = new URL('../../../dist/', import.meta.url)
const FILE = /^(?:vendor\/)?[a-z-]+\.(html|js|css|svg)$/
const IMPORT_MAP = /<script type="importmap">(.*?)<\/script>/s

const TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
  js: 'text/javascript; charset=utf-8',
  css: 'text/css; charset=utf-8',
  svg: 'image/svg+xml',
}

const HEADERS = {
  'cache-control': 'no-cache',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}

/** The console's code, which holds no data and so needs no token. Its addresses are relative, so a proxy may add a prefix. */
export function consoleFiles(): App {
  const app: App = new Hono()
  return app
    .get('/', (c) => c.redirect('console/'))
    .get('/console', (c) => c.redirect('console/'))
    .get('/console/*', (c) => send(c, 'console', c.req.path.slice('/console/'.length) || 'index.html'))
    .get('/json/:name{(?:exact|text)\\.js}', (c) => send(c, 'json', c.req.param('name')))
    .get('/model/invisible.js', (c) => send(c, 'model', 'invisible.js'))
}

/** Besides its own folder, the console loads the gateway's reader of exact numbers, and its list of invisible characters. */
async function send(c: Context, folder: string, name: string): Promise<Response> {
  const type = TYPES[FILE.exec(name)?.[1] ?? '']
  const text = type && (await readFile(new URL(`${folder}/${name}`, BUILT), 'utf8').catch(() => undefined))
  if (!type || !text) {
    return name === 'index.html' ? c.text('The console is not built. Run `npm run build`.', 503) : c.notFound()
  }
  return c.body(text, 200, { ...HEADERS, 'content-type': type, 'content-security-policy': policyFor(text) })
}

/** Nothing loads from elsewhere, no text can become markup or script, and no other page can frame it. */
function policyFor(page: string): string {
  // A browser hashes the script after it has turned each CRLF into LF.
  const importMap = IMPORT_MAP.exec(page)?.[1]?.replaceAll('\r\n', '\n')
  return [
    "default-src 'none'",
    `script-src 'self'${importMap ? ` 'sha256-${hash('sha256', importMap, 'base64')}'` : ''}`,
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; ')
}
