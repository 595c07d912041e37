import type { JSX } from 'preact'
import { plain } from './wording.ts'

/** `known` is on the page already, and is not said twice. */
export function Problem({ error, known }: { error?: string; known?: string }): JSX.Element | null {
  if (!error || error === known) return null
  return (
    <p class="notice deny" role="alert">
      {plain(error)}
    </p>
  )
}
