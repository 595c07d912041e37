// A cluster with one real node: the control plane runs natively, and the kubelet in a QEMU guest. See .ci/real-node.
import { spawn } from 'node:child_process'
import { createSocket } from 'node:dgram'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { startCluster } from '../cluster.ts'

export const DIR = process.env.REMIT_NODE_DIR
/** This machine, as the guest sees it. */
export const HOST = '10.200.0.1'

export async function startNode() {
  const cluster = await startCluster({ host: HOST, port: 443, withNodes: true })
  const dns = serveDns()
  const flags = {
    accel: 'tcg,thread=multi',
    cpu: 'Nehalem',
    smp: 2,
    m: 4096,
    display: 'none',
    serial: `file:${join(DIR, 'console.log')}`,
    kernel: join(DIR, 'kernel'),
    initrd: join(DIR, 'initrd'),
    append: `console=ttyS0 quiet mitigations=off TOKEN=${cluster.token}`,
    drive: `file=${join(DIR, 'disk.img')},format=raw,if=virtio,cache=unsafe`,
    nic: 'tap,ifname=tap0,script=no,downscript=no,model=virtio-net-pci',
    device: 'virtio-rng-pci',
  }
  const args = Object.entries(flags).flatMap(([name, value]) => [`-${name}`, String(value)])
  const guest = spawn('qemu-system-x86_64', args, { stdio: ['ignore', 'inherit', 'inherit'] })
  const isReady = async () => {
    const { status, spec } = await cluster.api('/api/v1/nodes/node')
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }))
    expect(spec.taints).toBeUndefined()
  }
  await vi.waitFor(isReady, { timeout: 600_000, interval: 2000 })
  const stop = () => {
    guest.kill('SIGKILL')
    dns.close()
    return cluster.stop()
  }
  return { ...cluster, stop }
}

/** Stands in for the cluster's DNS and Service routing: the API server's name has this machine's address (RFC 1035, 4.1). */
function serveDns() {
  const socket = createSocket('udp4', (query, { port, address }) => {
    const question = query.subarray(12, query.indexOf(0, 12) + 5)
    const known = question.includes('kubernetes') && question.readUInt16BE(question.length - 4) === 1
    const header = [...query.subarray(0, 2), 0x81, 0x80, 0, 1, 0, known ? 1 : 0, 0, 0, 0, 0]
    const record = known ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...HOST.split('.').map(Number)] : []
    socket.send(Buffer.from([...header, ...question, ...record]), port, address)
  })
  return socket.bind(53, HOST)
}
