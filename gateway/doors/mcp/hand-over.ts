import type { IncomingHttpHeaders, ServerResponse } from 'node:http'
import type { Dispatcher } from 'undici'
import type { Peer } from '../../fleet/peer.ts'
import { PASS_HEADER } from '../../fleet/protocol.ts'
import { formatEvent } from '../../upstream/sse.ts'
import { errorText, sendJson, UPSTREAM_FAILED } from './render.ts'
import type { McpRequest } from './request.ts'

/** These concern one connection (RFC 9110, 7.6.1). */
const NOT_PASSED_ON = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect)$/

/**
 * Sends a request to the gateway that holds what it needs, and that one's answer back, byte for byte. The other gateway
 * decides and logs it. Resolves with the status when it is over, or with undefined if nothing was sent.
 */
export function handOver(request: McpRequest, response: ServerResponse, peer: Peer): Promise<number | undefined> {
  const { now, caller, upstream, incoming, exchange, spec, idText } = request
  return new Promise((resolve) => {
    let controller: Dispatcher.DispatchController | undefined
    let status = 0
    let streaming = false
    let betweenEvents = true
    let over = false
    const finish = (outcome: number | undefined): boolean => {
      if (over) return false
      over = true
      unwatch()
      remove()
      response.off('close', left)
      resolve(outcome)
      return true
    }
    const left = (): void => void (finish(status) && controller?.abort(new Error('the client has left')))
    const lost = (): void => {
      if (!finish(status) || response.writableEnded) return
      controller?.abort(new Error('the other gateway is lost'))
      const effect =
        exchange.message?.method === 'tools/call' ? ' The call was not repeated, and may have taken effect.' : ''
      const data = errorText(idText, UPSTREAM_FAILED, `The gateway that was serving this request has stopped.${effect}`)
      if (!response.headersSent) sendJson(response, idText === 'null' ? 502 : 200, data)
      else if (!streaming || !betweenEvents) response.destroy()
      else response.end(listening ? undefined : formatEvent({ event: 'message', data }))
    }
    const listening = exchange.verb === 'GET' || spec?.reach === 'listen'
    const unwatch = peer.watch(lost)
    // The other gateway sees to an end of the delegation, and to a change of tools.
    const remove = now.streams.add({
      caller,
      connection: upstream.connection,
      listening,
      close: (reason) => reason || lost(),
      toolsChanged() {},
    })
    if (response.destroyed || incoming.socket.destroyed) return left()
    response.once('close', left)
    // The body is sent as it was read, without a byte order mark or the capabilities that are never passed on.
    const { 'content-length': _length, ...headers } = passedOn(incoming.headers)
    headers[PASS_HEADER] = peer.pass
    peer.http.dispatch(
      { origin: peer.url, path: `/mcp/${upstream.name}`, method: exchange.verb, headers, body: exchange.message?.text },
      {
        onRequestStart(started) {
          controller = started
          if (over) started.abort(new Error('the client has left'))
        },
        onResponseStart(_, given, head) {
          status = given
          streaming = head['content-type'] === 'text/event-stream'
          response.writeHead(status, passedOn(head))
          if (streaming) response.flushHeaders()
        },
        onResponseData(flow, chunk) {
          betweenEvents = chunk.at(-1) === 10 && chunk.at(-2) === 10
          if (response.write(chunk) || flow.paused) return
          flow.pause()
          response.setTimeout(Math.ceil(now.config.limits.send_timeout * 1000))
          response.once('drain', () => {
            response.setTimeout(0)
            flow.resume()
          })
        },
        // It is over once the answer has left, so that a drain waits for that.
        onResponseEnd: () => void response.end(),
        onResponseError() {
          peer.doubt()
          if (controller) lost()
          else finish(undefined)
        },
      },
    )
  })
}

function passedOn(headers: IncomingHttpHeaders): Record<string, string> {
  const kept = Object.entries(headers).filter(([name]) => !NOT_PASSED_ON.test(name))
  return Object.fromEntries(kept.map(([name, value]) => [name, String(value)]))
}
