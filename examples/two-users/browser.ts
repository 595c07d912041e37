/** Plays a person's browser: it keeps cookies, follows redirects, and signs in when it is asked. */
export class Browser {
  readonly #user: string
  readonly #cookies = new Map<string, string>()

  constructor(user: string) {
    this.#user = user
  }

  /** Opens a page, presses its button if that says Connect, and returns the heading of the last page. */
  async open(url: string): Promise<string> {
    let { page } = await this.#visit(url)
    if (page.includes('<button>Connect')) ({ page } = await this.#visit(url, ''))
    return /<h1>(.*?)<\/h1>/.exec(page)?.[1] ?? page
  }

  /** The code flow, as an application that starts agents would run it. */
  async accessToken(
    issuer: string,
    client: Record<'client_id' | 'redirect_uri' | 'resource', string>,
    secret: string,
  ): Promise<string> {
    const query = new URLSearchParams({ ...client, response_type: 'code', scope: 'openid tools' })
    const code = new URL((await this.#visit(`${issuer}/auth?${query}`)).url).searchParams.get('code') ?? ''
    const body = new URLSearchParams({ ...client, client_secret: secret, grant_type: 'authorization_code', code })
    const answer = (await (await fetch(`${issuer}/token`, { method: 'POST', body })).json()) as { access_token: string }
    return answer.access_token
  }

  async #visit(url: string, form?: string): Promise<{ url: string; page: string }> {
    const headers = {
      cookie: [...this.#cookies.values()].join('; '),
      ...(form !== undefined && { origin: new URL(url).origin }),
    }
    const response = await fetch(url, {
      method: form === undefined ? 'GET' : 'POST',
      body: form,
      headers,
      redirect: 'manual',
    })
    for (const line of response.headers.getSetCookie())
      this.#cookies.set(line.replace(/=.*/, ''), line.replace(/;.*/, ''))
    const [location, page] = [response.headers.get('location'), await response.text()]
    if (location) return this.#visit(new URL(location, url).href)
    return page.includes('Sign in as') ? this.#visit(url, `user=${this.#user}`) : { url, page }
  }
}
