import type { JSX } from 'preact'
import { json, plain } from './wording.ts'

/** A call's arguments, each under its name. Values are JSON, so that `"1"` and `1` differ and a line break shows. */
export function Arguments({ value }: { value: unknown }): JSX.Element {
  if (typeof value === 'string') return <pre class="code">{plain(value)}</pre>
  const entries = Object.entries(value ?? {})
  if (entries.length === 0) return <p class="quiet">No arguments.</p>
  return (
    <dl class="code pairs">
      {entries.map(([name, it]) => (
        <div key={name}>
          <dt>{json(name).slice(1, -1)}</dt>
          <dd>{json(it, json(it).length > 80 ? 2 : 0)}</dd>
        </div>
      ))}
    </dl>
  )
}
