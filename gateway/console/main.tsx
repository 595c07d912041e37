import { type JSX, render } from 'preact'
import { useOutside } from './live.ts'
import { adoptSession, currentSession, setToken } from './session.ts'
import { Shell } from './shell.tsx'
import { SignIn } from './sign-in.tsx'

function App(): JSX.Element {
  const { token, problem } = useOutside('session', currentSession)
  return token === null ? <SignIn problem={problem} /> : <Shell key={token} />
}

await adoptSession()
addEventListener('hashchange', adoptSession)
// Signing out in one tab signs out the others that share its session.
addEventListener('storage', ({ oldValue, newValue }) => {
  if (newValue === null && oldValue === currentSession().token) setToken(null)
})
render(<App />, document.getElementById('app') ?? document.body)
