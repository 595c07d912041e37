import { resolve } from 'node:path'
import { isObject } from '../json/value.ts'
import { messageOf } from '../model/errors.ts'
import type { Problem } from '../model/problems.ts'
import { readTextFile } from './text-file.ts'

export interface Expansion {
  value: unknown
  problems: Problem[]
}

/** Hears of each file that is about to be read, so that a gateway can follow its changes. */
export type BeforeRead = (file: string) => void

const REFERENCE = /\$\$\{|\$\{([^}]*)(\}?)/g

/** Fills in `${VAR}` and `${file:path}` in every string. What is filled in is never expanded again. */
export function expand(input: unknown, folder: string, env: NodeJS.ProcessEnv, beforeRead?: BeforeRead): Expansion {
  const problems: Problem[] = []
  const fill = (path: Problem['path'], match: string, name: string | undefined, closed: string): string => {
    if (name === undefined) return '${'
    // These two are filled in for each user, when their process starts.
    if (closed && /^caller\.(user|credential)$/.test(name) && path.at(-2) === 'env') return match
    try {
      if (!closed || !name.startsWith('file:')) return variable(closed ? name : '', env)
      const file = resolve(folder, name.slice(5))
      beforeRead?.(file)
      return readTextFile(file).trimEnd()
    } catch (error) {
      problems.push({ path, message: messageOf(error) })
      return match
    }
  }
  const walk = (value: unknown, path: Problem['path']): unknown => {
    if (typeof value === 'string')
      return value.replace(REFERENCE, (match, name, closed) => fill(path, match, name, closed))
    if (Array.isArray(value)) return value.map((item, i) => walk(item, [...path, i]))
    if (!isObject(value)) return value
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key])]))
  }
  return { value: walk(input, []), problems }
}

function variable(name: string, env: NodeJS.ProcessEnv): string {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the syntax being explained
  if (!/^[A-Za-z_]\w*$/.test(name)) throw new Error('expected ${NAME} or ${file:path}; write $${ for a plain ${')
  const text = Object.hasOwn(env, name) ? env[name] : undefined
  // An empty credential is nearly always a secret that failed to arrive.
  if (!text) throw new Error(`the environment variable ${name} is ${text === undefined ? 'not set' : 'empty'}; set it`)
  return text
}
