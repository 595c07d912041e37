import { once } from 'node:events'
import { isLoopback } from '../http/headers.ts'

/**
 * Where other gateways reach this one's main listener. One that listens on every interface gives the address from which
 * it reaches the store, or in a pod the cluster, since that network is the one that they share.
 */
export async function ownAddress(
  listenerUrl: string,
  listenHost: string,
  storeUrl: string | undefined,
): Promise<string> {
  if (storeUrl === undefined || (listenHost !== '0.0.0.0' && listenHost !== '::')) return listenerUrl
  const storeHost = URL.canParse(storeUrl) ? new URL(storeUrl).hostname : ''
  const remote = storeHost && !isLoopback(storeHost) ? storeHost : process.env.KUBERNETES_SERVICE_HOST
  if (!remote) return listenerUrl
  const url = new URL(listenerUrl)
  url.hostname = await addressTowards(remote.replace(/^\[|\]$/g, ''), listenHost === '::' ? 0 : 4)
  return url.origin
}

/** Connecting a UDP socket sends nothing. It only makes the system choose a route. */
async function addressTowards(host: string, wanted: 0 | 4): Promise<string> {
  const [{ createSocket }, { lookup }] = await Promise.all([import('node:dgram'), import('node:dns/promises')])
  const { address, family } = await lookup(host, { family: wanted })
  const socket = createSocket(family === 6 ? 'udp6' : 'udp4')
  try {
    socket.connect(9, address)
    await once(socket, 'connect')
    return family === 6 ? `[${socket.address().address}]` : socket.address().address
  } finally {
    socket.close()
  }
}
