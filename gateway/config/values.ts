// The kinds of value that the configuration is made of. Each also takes text, which is all that `${VAR}` can give.
import { accessSync, constants, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { z } from 'zod'
import type { Address } from '../http/listener.ts'

const UNITS: Record<string, number> = {
  '': 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
}

export const flag = z.preprocess((value) => (value === 'true' ? true : value === 'false' ? false : value), z.boolean())

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `expected ${min} or more` : `expected ${min} to ${max}`
  const fromText = (value: unknown): unknown =>
    typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value
  return z.preprocess(fromText, z.int().min(min, range).max(max, range))
}

export function byteSize(min: string, max: string): z.ZodType<number> {
  const [least = 0, most = 0] = [min, max].map(parseSize)
  return z.unknown().transform((value, context) => {
    const bytes = parseSize(value)
    if (bytes !== undefined && bytes >= least && bytes <= most) return bytes
    context.addIssue({
      code: 'custom',
      message: `expected a size from ${min} to ${max}, in bytes or with a unit such as MiB`,
    })
    return z.NEVER
  })
}

function parseSize(value: unknown): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(String(value).toLowerCase()) ?? []
  const factor = Object.hasOwn(UNITS, unit) ? UNITS[unit] : undefined
  return amount && factor ? Math.floor(Number(amount) * factor) : undefined
}

/** `host:port`, `[::1]:port`, or a port alone, which means loopback. */
export const address: z.ZodType<Address> = z.unknown().transform((value, context) => {
  const [, v6, name, port] = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d{1,5})$/i.exec(String(value)) ?? []
  if (port && Number(port) <= 65_535) return { host: v6 ?? name ?? '127.0.0.1', port: Number(port) }
  context.addIssue({ code: 'custom', message: 'expected host:port, such as 127.0.0.1:8787' })
  return z.NEVER
})

export const httpUrl = z
  .string()
  .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), {
    error: 'expected an http:// or https:// URL',
    abort: true,
  })
  .refine(
    (text) => !new URL(text).username && !new URL(text).password,
    'a URL cannot carry a credential; send it as a header',
  )

export const baseUrl = httpUrl.refine((text) => !/[?#]/.test(text), 'expected a URL with no query or fragment')

/** An address to which paths are added, so it has no slash at its end. */
export const publicUrl = baseUrl.transform((text) => new URL(text).href.replace(/\/+$/, ''))

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'expected a header name, such as Authorization')
export const headerValue = z.string().regex(/^[\t\x20-\x7e]*$/, 'expected one line of ASCII text')

export function pathFrom(folder: string): z.ZodType<string> {
  return z
    .string()
    .min(1, 'expected a path')
    .transform((path) => resolve(folder, path.replace(/^~(?=\/|$)/, homedir())))
}

export function readableFile(path: z.ZodType<string>, advice = ''): z.ZodType<string> {
  return path.refine(isReadableFile, {
    error: ({ input }) => `cannot read ${input}; check that the file exists${advice}`,
  })
}

function isReadableFile(path: string): boolean {
  try {
    accessSync(path, constants.R_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** A section whose keys all have defaults. A heading with nothing under it is the same as none. */
export function section<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  return z.preprocess((value) => value ?? {}, schema)
}

/** A map with keys of the operator's choosing. zod would skip one called `__proto__` without a word. */
export function mapOf<T>(key: z.ZodType<string, string>, value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z
    .custom((map) => !Object.hasOwn(Object(map), '__proto__'), 'a key cannot be __proto__')
    .pipe(z.record(key, value))
}

export const origin = z
  .string()
  .refine(
    (text) => URL.canParse(text) && new URL(text).origin === text,
    'expected an origin, such as https://app.example',
  )

export const scopes = z.array(z.string().regex(/^[!#-[\]-~]+$/, 'expected one scope, with no spaces or quotes'))
