import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { ExactNumber } from '../json/exact.ts'
import { InOrder, JsonText, Value } from './text.tsx'
import { count, exact, json } from './wording.ts'

/** A value past either of these is folded into a box that scrolls, so that it cannot push the others out of sight. */
const FOLD = { characters: 1200, lines: 16 }
/** A list or map with more members than this is drawn as JSON. */
const MAX_MEMBERS = 200

/** A call's arguments, each under its name. Values are JSON, so that `"1"` and `1` differ, except text of several lines. */
export function Arguments({ value }: { value: unknown }): JSX.Element {
  if (typeof value === 'string')
    return (
      <div class="code">
        <Folded value={value} />
      </div>
    )
  const entries = Object.entries(value ?? {})
  if (entries.length === 0) return <p class="quiet">No arguments.</p>
  return (
    <dl class="code pairs arguments">
      {entries.map(([name, it]) => (
        <div key={name} class={isBlock(it) ? 'block' : undefined}>
          <dt>
            <Value text={json(name).slice(1, -1)} />
          </dt>
          <dd>{isLong(it) ? <Folded value={it} /> : <Shown value={it} />}</dd>
        </div>
      ))}
    </dl>
  )
}

export function isLong(value: unknown): boolean {
  const text = json(value, 2)
  return text.length > FOLD.characters || text.split(/\n|\\n/, FOLD.lines + 1).length > FOLD.lines
}

function isBlock(value: unknown): boolean {
  return hasLines(value) || json(value).length > 80
}

function hasLines(value: unknown): boolean {
  if (typeof value === 'string') return value.includes('\n')
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLines)
}

function Folded({ value }: { value: unknown }): JSX.Element {
  const [open, setOpen] = useState(false)
  const length = typeof value === 'string' ? value.length : json(value).length
  return (
    <>
      <div class={open ? undefined : 'folded'} tabIndex={open ? -1 : 0}>
        <Shown value={value} />
      </div>
      <button type="button" class="link" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? 'Fold' : `Show all ${count(length, 'character')}`}
      </button>
    </>
  )
}

function Shown({ value }: { value: unknown }): JSX.Element {
  if (typeof value === 'string' && hasLines(value)) return <Lines text={value} />
  const members = typeof value === 'object' && !(value instanceof ExactNumber) ? Object.entries(value ?? {}) : []
  if (!hasLines(value) || members.length > MAX_MEMBERS) return <JsonText text={json(value, isBlock(value) ? 2 : 0)} />
  return (
    <dl class="nested">
      {members.map(([name, it]) => (
        <div key={name}>
          <dt>{Array.isArray(value) ? `[${name}]` : <Value text={json(name).slice(1, -1)} />}</dt>
          <dd>
            <Shown value={it} />
          </dd>
        </div>
      ))}
    </dl>
  )
}

/** The rule beside the lines shows where they end, so that none can pass for another argument. */
function Lines({ text }: { text: string }): JSX.Element {
  const crlf = text.includes('\r\n') && !/(?<!\r)\n/.test(text)
  return (
    <>
      <pre class="lines">
        <InOrder text={exact(crlf ? text.replaceAll('\r\n', '\n') : text)} />
      </pre>
      {crlf && <span class="under">Its lines end in CRLF.</span>}
    </>
  )
}
