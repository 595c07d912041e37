// Codex alone knows how it merges its configuration and fingerprints a hook, so it is asked and not imitated.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { tryParse, valueAt } from '../../../json/value.ts'
import { codeOf, messageOf, RemitError } from '../../../model/errors.ts'
import { VERSION } from '../../../version.ts'
import { isRemitHook } from '../../disk.ts'

const TIMEOUT_MS = 60_000

export type Ask = (method: string, params: object) => Promise<unknown>

type Source = 'sessionFlags' | 'user'

export interface CodexHook {
  key: string
  source: string
  enabled: boolean
  currentHash: string
  trustStatus: string
}

/** `command` starts Codex, with any flags that change its configuration. */
export async function withAppServer<T>(
  [program = 'codex', ...args]: string[],
  work: (ask: Ask) => Promise<T>,
): Promise<T> {
  const child = spawn(program, [...args, 'app-server'], { timeout: TIMEOUT_MS })
  let said = ''
  child.stderr.on('data', (chunk) => {
    said = (said + chunk).slice(-1000)
  })
  child.stdin.on('error', () => {})
  child.on('error', (error) => {
    said = whyNot(error)
  })
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  let lastId = 0
  const ask: Ask = async (method, params) => {
    const id = ++lastId
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`)
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = tryParse(line.value)
      if (valueAt(message, 'id') !== id || valueAt(message, 'method')) continue
      const error = valueAt(message, 'error', 'message')
      if (error) throw failed(method, String(error))
      return valueAt(message, 'result')
    }
    throw failed(method, said.trim() || 'it gave no answer')
  }
  try {
    await ask('initialize', { clientInfo: { name: 'remit', version: VERSION } })
    child.stdin.write('{"method":"initialized"}\n')
    return await work(ask)
  } finally {
    child.stdin.end()
    child.kill()
  }
}

/** The hooks that Codex finds in one layer of its configuration. */
export async function listAllHooks(ask: Ask, source: Source): Promise<CodexHook[]> {
  const { data = [] } = (await ask('hooks/list', { cwds: [process.cwd()] })) as { data?: { hooks: CodexHook[] }[] }
  return data.flatMap(({ hooks }) => hooks).filter((hook) => hook.source === source)
}

export async function listRemitHooks(ask: Ask, source: Source): Promise<CodexHook[]> {
  return (await listAllHooks(ask, source)).filter(isRemitHook)
}

export function isLive({ enabled, trustStatus }: CodexHook): boolean {
  return enabled && trustStatus === 'trusted'
}

export function whyNot(error: unknown): string {
  return codeOf(error) === 'ENOENT' ? 'there is no such program. Install Codex, or put it on PATH' : messageOf(error)
}

export function failed(what: string, why: string): RemitError {
  return new RemitError('invalid-usage', `Codex failed on \`${what}\`: ${why}`)
}
