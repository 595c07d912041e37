import { formatDuration } from '../model/duration.ts'
import { RemitError } from '../model/errors.ts'
import type { Logger } from '../model/runtime.ts'
import { printError } from './output.ts'

/** For a time in seconds since the epoch: `in 5m` or `2h 10m ago`. */
export function relativeTime(seconds: number): string {
  const ahead = seconds - Date.now() / 1000
  return ahead > 0 ? `in ${formatDuration(ahead)}` : `${formatDuration(-ahead)} ago`
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text
}

export function usage(message: string): RemitError {
  return new RemitError('invalid-usage', message)
}

function tell(fields: Record<string, unknown>, message: string): void {
  printError([message, ...Object.values(fields).filter(Boolean)].join(': '))
}

/** The operational log of a command that is not the gateway: only trouble, in plain lines. */
export const TERMINAL_LOG: Logger = { info() {}, warn: tell, error: tell }
