import { CommanderError } from 'commander'
import { codeOf, type ErrorCode, RemitError } from '../model/errors.ts'
import { printError } from './output.ts'
import { buildProgram } from './program.ts'

const BAD_INPUT: ReadonlySet<ErrorCode> = new Set(['invalid-config', 'invalid-usage', 'invalid-key', 'invalid-policy'])

// A reader such as `head` may leave early. The decision log writes to the descriptor itself, and handles its own faults.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error
})

buildProgram().parseAsync().catch(report)

function report(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2
  } else {
    printError(
      error instanceof RemitError ? error.message : `remit failed: ${error instanceof Error ? error.stack : error}`,
    )
    process.exitCode = error instanceof RemitError && BAD_INPUT.has(error.code) ? 2 : 1
  }
}
