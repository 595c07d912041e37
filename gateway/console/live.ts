import { useEffect, useState } from 'preact/hooks'
import { ask, NOT_ANSWERING } from './session.ts'

export interface Live<T> {
  data?: T
  error?: string
}

const POLL_MS = 1000
const SLOWEST_POLL_MS = 5000
/** A slow answer is asked for less often, so that an open console takes little from the gateway. */
const REST_FACTOR = 20
/** An answer that takes this long is still waited for, but the page stops calling itself live. */
const PATIENCE_MS = 3000

/** Reads everything on the page again, now. */
export function refresh(): void {
  dispatchEvent(new Event('refresh'))
}

/**
 * A route's answer, kept fresh while the tab is in view. The last one stays until another comes.
 * With `once` it is read until it has come. Without `polls` it is read again only at a `refresh`.
 */
export function useLive<T>(path: string | undefined, { once = false, polls = true } = {}): Live<T> {
  const [state, setState] = useState<Live<T>>({})
  useEffect(() => {
    if (path === undefined) return undefined
    let timer: number | undefined
    let turn = 0
    const poll = async (): Promise<void> => {
      clearTimeout(timer)
      const mine = ++turn
      const started = performance.now()
      const late = setTimeout(
        () => mine === turn && setState((last) => ({ ...last, error: NOT_ANSWERING })),
        PATIENCE_MS,
      )
      const next = await ask<T>(path).then(
        (data): Live<T> => ({ data, error: undefined }),
        (error: Error): Live<T> => ({ error: error.message }),
      )
      clearTimeout(late)
      if (mine !== turn) return
      setState((last) => ({ ...last, ...next }))
      if (once && next.data) return listening.abort()
      const rest = Math.min(Math.max(POLL_MS, (performance.now() - started) * REST_FACTOR), SLOWEST_POLL_MS)
      if (!document.hidden && (polls || next.error)) timer = setTimeout(poll, rest)
    }
    const listening = new AbortController()
    addEventListener('refresh', poll, { signal: listening.signal })
    document.addEventListener('visibilitychange', poll, { signal: listening.signal })
    void poll()
    return () => {
      turn++
      clearTimeout(timer)
      listening.abort()
    }
  }, [path, once, polls])
  return state
}

/** A value from outside the page's state, read again at each `event` on the window. */
export function useOutside<T>(event: string, read: () => T): T {
  const [value, setValue] = useState(read)
  useEffect(() => {
    const update = (): void => setValue(read())
    addEventListener(event, update)
    update()
    return () => removeEventListener(event, update)
  }, [event, read])
  return value
}
