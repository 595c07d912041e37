import { stringifyExact } from '../json/exact.ts'
import { INVISIBLE } from '../model/invisible.ts'
import type { Standing } from '../observe/shapes.ts'

// Characters that hide or reorder text. Joiners stay, since emoji and several scripts need them.
const UNSEEN = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu

/** An agent's text, with nothing in it that a reader would not see. */
export function plain(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSEEN, writtenOut)
}

/** As `plain`, for what is approved: joiners, variation selectors and carriage returns are written out too. */
export function exact(text: string): string {
  return text.replace(INVISIBLE, writtenOut)
}

function writtenOut(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`
}

export function json(value: unknown, indent = 0): string {
  return exact(stringifyExact(value, indent) ?? '')
}

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000))
  if (seconds < 60) return `${seconds}s`
  const minutes = Math.round(seconds / 60)
  if (minutes < 100) return `${minutes}m`
  return minutes < 48 * 60 ? `${Math.round(minutes / 60)}h` : `${Math.round(minutes / 1440)}d`
}

export function ago(at: number, now: number): string {
  return now - at < 5000 ? 'just now' : `${span(now - at)} ago`
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' })

export const timeOfDay = (at: number): string => TIME.format(at)
export const moment = (at: number): string => MOMENT.format(at)

/** Undefined for today. */
export function earlierDay(at: number, now: number): string | undefined {
  return new Date(at).toDateString() === new Date(now).toDateString() ? undefined : DAY.format(at)
}

export function count(n: number, noun: string): string {
  return `${n.toLocaleString()} ${noun}${n === 1 ? '' : 's'}`
}

export function runName(name: string): string {
  return plain(name) || 'unnamed run'
}

export const STANDING: Record<Standing, string> = {
  active: 'active',
  expired: 'expired',
  ended: 'ended',
  unadmitted: 'not admitted',
}
