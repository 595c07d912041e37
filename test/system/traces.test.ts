// otel-tui is the OpenTelemetry Collector's OTLP receiver with a terminal in front of it.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { expect, onTestFinished, test } from 'vitest'
import { ROOT } from '../../build/tools.ts'
import { freePort } from '../support/cli.ts'
import { scratch } from '../support/gateway.ts'
import { tool } from '../support/tools.ts'

const receiver = tool('otel-tui')
const WAIT = { timeout: 120_000, interval: 300 }

test.skipIf(!receiver)("a real OTLP receiver shows the example run's tree", async () => {
  const [http, grpc, socket] = [await freePort(), await freePort(), join(scratch(), 'tmux')]
  const tmux = (...args) => execFileSync('tmux', ['-u', '-S', socket, '-f', '/dev/null', ...args]).toString()
  const command = `exec ${receiver} --host 127.0.0.1 --http ${http} --grpc ${grpc} --disable-internal-metrics`
  tmux('new-session', '-d', '-x', '260', '-y', '120', command)
  // It outlives its terminal, so it is ended by its id. tmux then ends too.
  const pid = Number(tmux('display-message', '-p', '#{pane_pid}'))
  onTestFinished(() => void process.kill(pid, 'SIGKILL'))
  const endpoint = `http://127.0.0.1:${http}`
  await expect.poll(() => fetch(endpoint).then(Boolean, () => false), WAIT).toBe(true)

  const env = { ...process.env, OTEL_EXPORTER_OTLP_ENDPOINT: endpoint }
  const example = spawn(process.execPath, ['--import', 'tsx', 'examples/read-only-run/main.ts'], { cwd: ROOT, env })
  onTestFinished(() => example.kill('SIGKILL'))
  for await (const line of createInterface(example.stdout)) if (line.startsWith('Still serving')) break
  example.kill('SIGTERM')
  await once(example, 'exit')

  const screen = () => tmux('capture-pane', '-p')
  await expect.poll(screen, WAIT).toMatch(/remit .*invoke_agent main/)
  tmux('send-keys', 'Enter')
  await expect.poll(screen, WAIT).toContain('tools/call write_file')
  expect(screen()).toMatch(/│▼invoke_agent main.*│└▼invoke_agent general-purpose.*│ └ \[!\] tools\/call write_file/s)
})
