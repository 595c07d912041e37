import { createParser } from 'eventsource-parser'
import type { StreamEvent } from './transport.ts'

/** Returns a function to feed chunks to. It throws when one event passes the limit. */
export function readEvents(maxBytes: number, onEvent: (event: StreamEvent) => void): (chunk: Uint8Array) => void {
  const decoder = new TextDecoder()
  const tooLarge = (): never => {
    throw new RangeError('event too large')
  }
  const parser = createParser({
    maxBufferSize: maxBytes + 1024,
    onEvent: (event) =>
      event.data.length * 3 > maxBytes && Buffer.byteLength(event.data) > maxBytes ? tooLarge() : onEvent(event),
    onComment: (comment) => onEvent({ comment }),
    onRetry: (retry) => onEvent({ retry }),
    onError: ({ type }) => type === 'max-buffer-size-exceeded' && tooLarge(),
  })
  let afterReturn = false
  return (chunk) => {
    const decoded = decoder.decode(chunk, { stream: true })
    if (decoded === '') return
    const text = afterReturn && decoded.startsWith('\n') ? decoded.slice(1) : decoded
    // The parser would hold a last CR back to see whether an LF follows, and with it the whole event.
    afterReturn = text.endsWith('\r')
    parser.feed(afterReturn ? `${text}\n` : text)
  }
}

export function formatEvent({ data, id, event, retry, comment }: StreamEvent): string {
  let text = comment === undefined ? '' : `: ${comment}\n`
  if (event !== undefined) text += `event: ${event}\n`
  if (id !== undefined) text += `id: ${id}\n`
  if (retry !== undefined) text += `retry: ${retry}\n`
  return data === undefined ? `${text}\n` : `${text}data: ${dataLines(data)}\n\n`
}

export function dataLines(data: string): string {
  return data.replace(/\r\n?|\n/g, '\ndata: ')
}
