// Starts `remit serve`, runs a command once it listens, and stops it again.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

const [cli, configFile, program, ...args] = process.argv.slice(2)
const gateway = spawn(process.execPath, [cli, 'serve', '--config', configFile], { stdio: ['ignore', 'ignore', 'pipe'] })
const exited = once(gateway, 'exit')
await new Promise((resolve, reject) => {
  createInterface(gateway.stderr).on('line', (line) => (line.includes('"listening"') ? resolve() : console.error(line)))
  exited.then(() => reject(new Error('The gateway did not start.')))
})
const [code] = await once(spawn(program, args, { stdio: 'inherit' }), 'exit')
gateway.kill()
await exited
process.exit(code ?? 1)
