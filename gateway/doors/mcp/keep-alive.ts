// Node clients and many proxies cut a stream that stays quiet, so each is sent a comment now and then.

const ANSWER_MS = 15_000
/** Listening streams are many, and a client reopens one that is cut. */
const LISTENING_MS = 28_000

/** Listening streams whose comments are due in the same second share a timer, since waking up costs more than writing. */
const groups = new Map<number, { sends: Set<() => void>; timer: NodeJS.Timeout }>()

/** Calls `send` at the stream's interval. Returns the function that stops it. */
export function keepAlive(send: () => void, listening: boolean): () => void {
  if (!listening) {
    const timer = setInterval(send, ANSWER_MS)
    return () => clearInterval(timer)
  }
  const second = Math.floor((performance.now() % LISTENING_MS) / 1000)
  const sendAll = (): void => {
    for (const each of group.sends) each()
  }
  const group = groups.get(second) ?? { sends: new Set<() => void>(), timer: setInterval(sendAll, LISTENING_MS) }
  groups.set(second, group)
  group.sends.add(send)
  return () => {
    if (!group.sends.delete(send) || group.sends.size > 0) return
    clearInterval(group.timer)
    groups.delete(second)
  }
}
