import type { JSX } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import { Problem } from './problem.tsx'
import { setToken } from './session.ts'

export function SignIn({ problem }: { problem?: string }): JSX.Element {
  const field = useRef<HTMLInputElement>(null)
  const [providers, setProviders] = useState<string[]>()
  useEffect(() => {
    void fetch('providers')
      .then(async (response) => (await response.json()).providers)
      .then(setProviders, () => setProviders([]))
  }, [])
  // On a phone the keyboard would cover a provider's button.
  useEffect(() => {
    if (providers?.length === 0) field.current?.focus()
  }, [providers])
  const submit = (event: Event): void => {
    event.preventDefault()
    setToken(field.current?.value.trim() ?? '')
  }
  const signInAt = (provider: string) => (): void =>
    location.assign(`sign-in?${new URLSearchParams({ provider, next: location.hash.slice(1) })}`)
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="mark.svg" alt="" width="40" height="40" />
        <h1>Sign in to Remit</h1>
        <Problem error={problem} />
        {providers?.map((issuer) => (
          <button key={issuer} type="button" class="button primary" onClick={signInAt(issuer)}>
            Sign in with {nameOf(issuer, providers)}
          </button>
        ))}
        <p class="quiet">
          {providers?.length ? 'Or use' : 'Use'} <code>admin.token</code> from remit.yaml. Without one, the gateway
          keeps its own in <code>.remit/admin-token</code>.
        </p>
        <label for="token">Admin token</label>
        <input id="token" ref={field} type="password" autocomplete="off" required />
        <button type="submit" class={`button ${providers?.length ? '' : 'primary'}`}>
          Sign in
        </button>
      </form>
    </main>
  )
}

/** Two realms or tenants of one provider differ only in their paths. */
function nameOf(issuer: string, all: string[]): string {
  const { host, pathname } = new URL(issuer)
  return all.some((it) => it !== issuer && new URL(it).host === host) ? host + pathname : host
}
