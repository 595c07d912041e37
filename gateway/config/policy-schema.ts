import { z } from 'zod'
import { durationSchema } from '../model/duration.ts'
import { DEFAULT_BOUNDS, type PolicyOrigin, type PolicySettings } from '../policy/operator/settings.ts'
import { headerName, headerValue, wholeNumber } from './values.ts'

const MIB = 1024 * 1024
const POLL_SECONDS = { dir: 1, file: 1, url: 30 }
const HTTP = /^https?:\/\//i
const ANY_URL = /^[a-z][a-z\d+.-]+:\/\//i
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/

type Section = z.output<ReturnType<typeof sectionSchema>>

/** The `policy:` section. `path` resolves a file path against the configuration's folder. */
export function policySchema(path: z.ZodType<string>): z.ZodType<PolicySettings> {
  return sectionSchema(path).transform((section, context) => {
    const problems = contradictions(section)
    for (const [key, message] of problems) context.addIssue({ code: 'custom', path: key ? [key] : [], message })
    if (problems.length > 0) return z.NEVER
    const origin = originOf(section)
    return {
      origin,
      pollMs: 1000 * (section.poll_interval ?? POLL_SECONDS[origin.kind]),
      bounds: {
        timeoutMs: section.timeout ? Math.ceil(1000 * section.timeout) : DEFAULT_BOUNDS.timeoutMs,
        maxMemoryBytes: section.max_memory_mb ? section.max_memory_mb * MIB : DEFAULT_BOUNDS.maxMemoryBytes,
      },
    }
  })
}

function sectionSchema(path: z.ZodType<string>) {
  const pathUnless = (kept: RegExp) => z.union([z.string().regex(kept, { abort: true }), path])
  const between = (min: number, max: number, message: string) =>
    durationSchema.refine((seconds) => seconds >= min && seconds <= max, message)
  return z.strictObject({
    dir: path.optional(),
    // A bare name is looked up on PATH.
    opa: pathUnless(/^[^/\\]+$/).optional(),
    bundle: pathUnless(ANY_URL).optional(),
    public_key_file: path.optional(),
    headers: z.record(headerName, headerValue).optional(),
    ca_file: path.optional(),
    poll_interval: between(0.01, 86_400, 'expected a duration from 10ms to 1d').optional(),
    timeout: between(0.001, 10, 'expected a duration from 1ms to 10s, with its unit, such as 500ms').optional(),
    max_memory_mb: wholeNumber(16, 2048).optional(),
  })
}

function contradictions(section: Section): [key: string, message: string][] {
  const { dir, bundle } = section
  const stray = (keys: (keyof Section)[], message: string): [string, string][] =>
    keys.filter((key) => section[key] !== undefined).map((key) => [key, message])
  if (dir !== undefined && bundle !== undefined) return [['bundle', 'set either dir or bundle, not both']]
  if (dir !== undefined) {
    return stray(
      ['public_key_file', 'headers', 'ca_file'],
      'applies only to a bundle; remove it, or use bundle for dir',
    )
  }
  if (bundle === undefined) return [['', 'expected dir (a folder of Rego) or bundle (a file or URL)']]
  const problems = stray(['opa'], 'applies only to dir, as a bundle is already compiled; remove it')
  if (!ANY_URL.test(bundle)) {
    return [...problems, ...stray(['headers', 'ca_file'], 'applies only when bundle is a URL; remove it')]
  }
  const problem = urlProblem(bundle, section.public_key_file !== undefined)
  return problem ? [...problems, ['bundle', problem]] : problems
}

function urlProblem(text: string, signed: boolean): string | undefined {
  if (!HTTP.test(text) || !URL.canParse(text)) return 'expected a file path, or a URL that starts with https://'
  const url = new URL(text)
  if (url.username || url.password) return 'a URL cannot hold credentials; send them with headers'
  if (url.protocol === 'http:' && !signed && !LOOPBACK.test(url.hostname)) {
    return 'anyone on the network could replace a bundle sent over http; use https, or set public_key_file'
  }
  return undefined
}

function originOf({ dir, opa, bundle = '', public_key_file, headers = {}, ca_file }: Section): PolicyOrigin {
  if (dir !== undefined) return { kind: 'dir', path: dir, opa }
  if (!HTTP.test(bundle)) return { kind: 'file', path: bundle, publicKeyFile: public_key_file }
  return { kind: 'url', url: bundle, publicKeyFile: public_key_file, headers, caFile: ca_file }
}
