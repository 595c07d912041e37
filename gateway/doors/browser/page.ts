import { hash } from 'node:crypto'
import type { Context } from 'hono'
import { html, raw } from 'hono/html'
import type { ContentfulStatusCode } from 'hono/utils/http-status'

/** Made with Hono's `html`, which escapes whatever is put into it. */
export type Markup = ReturnType<typeof html>

/** Thrown to end a request with a page. */
export class PageError extends Error {
  readonly status: ContentfulStatusCode
  readonly title: string
  readonly body: Markup

  constructor(status: ContentfulStatusCode, title: string, body: Markup) {
    super(title)
    this.status = status
    this.title = title
    this.body = body
  }
}

const STYLE = `
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 32rem; margin: 12vh auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; line-height: 1.25 }
button { font: inherit; min-height: 44px; padding: .4rem 1.2rem; cursor: pointer }
ul { padding: 0 }
li { display: flex; justify-content: space-between; align-items: center; padding: .6rem 0; border-bottom: 1px solid #8884 }`

const HEADERS = {
  'content-security-policy': `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; base-uri 'none'; frame-ancestors 'none'`,
  'cache-control': 'no-store',
  // Under `no-referrer` a browser would also blank the Origin header of a form.
  'referrer-policy': 'same-origin',
}

/** A page with no script, which cannot be framed. */
export async function page(
  c: Context,
  title: string,
  body: Markup,
  status: ContentfulStatusCode = 200,
): Promise<Response> {
  const document = html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
    <title>${title} · Remit</title><style>${raw(STYLE)}</style><main><h1>${title}</h1>${body}</main></html>`
  return c.html(await document, status, HEADERS)
}
