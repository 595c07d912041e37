// The program behind the `remit-confine` script: confine.js BWRAP COMMAND
import { runConfined, SEALED } from '../../hosts/confine/bubblewrap.ts'
import { CONFINE_VARIABLE } from '../../model/confinement.ts'

const [bwrap, command, ...rest] = process.argv.slice(2)
const { [CONFINE_VARIABLE]: order, SHELL = '' } = process.env
try {
  if (!bwrap || command === undefined || rest.length > 0) throw new Error('it takes one argument, the command')
  const shell = /^\/.*\/(ba|z)sh$/.test(SHELL) ? SHELL : 'bash'
  process.exitCode = await runConfined(bwrap, order ? JSON.parse(order) : SEALED, [shell, '-c', command])
} catch (error) {
  console.error(`Refused by Remit: the command could not be confined, so it did not run: ${(error as Error).message}`)
  process.exitCode = 126
}
