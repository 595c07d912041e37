import { styleText } from 'node:util'
import type { LogEvent } from './event.ts'

const STYLES = { allow: 'green', deny: 'red', ask: 'yellow', admin: 'cyan', quiet: 'dim', strong: 'bold' } as const
const COLOURED = process.stdout.isTTY === true && process.stdout.hasColors()

/** Colours text that has already been made inert. */
export function paint(style: LogEvent['outcome'] | 'quiet' | 'strong', text: string): string {
  return COLOURED && text ? styleText(STYLES[style] ?? 'reset', text) : text
}
