import type { JSX } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { setToken } from './session.ts'

export function SignIn({ rejected }: { rejected: boolean }): JSX.Element {
  const field = useRef<HTMLInputElement>(null)
  useEffect(() => field.current?.focus(), [])
  const submit = (event: Event): void => {
    event.preventDefault()
    setToken(field.current?.value.trim() ?? '')
  }
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="mark.svg" alt="" width="40" height="40" />
        <h1>Sign in to Remit</h1>
        <p class="quiet">
          Use <code>admin.token</code> from remit.yaml. Without one, the gateway keeps its own in{' '}
          <code>.remit/admin-token</code>.
        </p>
        <label for="token">Admin token</label>
        <input id="token" ref={field} type="password" autocomplete="off" required />
        {rejected && (
          <p class="notice deny" role="alert">
            The gateway has another admin token.
          </p>
        )}
        <button type="submit" class="button primary">
          Sign in
        </button>
      </form>
    </main>
  )
}
