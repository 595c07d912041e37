import { type JSX, render } from 'preact'
import { useOutside } from './live.ts'
import { adoptToken, currentSession } from './session.ts'
import { Shell } from './shell.tsx'
import { SignIn } from './sign-in.tsx'

function App(): JSX.Element {
  const { token, rejected } = useOutside('session', currentSession)
  return token === null ? <SignIn rejected={rejected} /> : <Shell key={token} />
}

adoptToken()
addEventListener('hashchange', adoptToken)
render(<App />, document.getElementById('app') ?? document.body)
