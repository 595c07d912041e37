import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { isAbsolute, join, relative, resolve } from 'node:path'
import { Document } from 'yaml'
import { upstreamName } from '../config/upstream-schema.ts'
import { httpUrl } from '../config/values.ts'
import { check, summarise } from '../model/problems.ts'
import { writeKey } from './keygen.ts'
import type { JsonOptions } from './options.ts'
import { print, printJson } from './output.ts'
import { usage } from './wording.ts'

interface InitOptions extends JsonOptions {
  url?: string
  name?: string
  dir: string
  issuer: string
}

const KEY_FILE = 'orchestrator.jwk'
const FILESYSTEM_SERVER = '@modelcontextprotocol/server-filesystem'
// A stdio server starts in a folder of its own. In this one, a relative path could read the signing key or overwrite the log.
const WORKSPACE = 'workspace'

export function init(command: string[], { url, name: named, dir, issuer, json }: InitOptions): void {
  if (url && command.length > 0) throw usage('Give either --url or a command, not both.')
  const own = url !== undefined || command.length > 0
  const name = named ?? (own ? 'server' : 'files')
  for (const [flag, result] of Object.entries({
    name: check(upstreamName, name),
    url: check(httpUrl.optional(), url),
  })) {
    if (!result.ok) throw usage(`--${flag}: ${summarise(result.problems)}`)
  }
  const taken = ['remit.yaml', KEY_FILE].map((file) => join(dir, file)).find(existsSync)
  if (taken) throw usage(`${taken} exists, and nothing was changed. Remove it, or name another folder with --dir.`)

  writeKey(join(dir, KEY_FILE), join(dir, 'jwks.json'))
  const [program, ...args] = own ? fromWorkspace(command, dir) : [...filesystemServer(dir), '.']
  writeFileSync(
    join(dir, 'remit.yaml'),
    configText(issuer, name, url ? { url } : { command: program, args, cwd: WORKSPACE }),
  )
  if (!url && mkdirSync(join(dir, WORKSPACE), { recursive: true }) && !own)
    writeFileSync(join(dir, WORKSPACE, 'hello.txt'), 'Hello from Remit.\n')
  // The pattern also covers the keys that `remit keygen` adds later.
  ignoreInGit(join(dir, '.gitignore'), [KEY_FILE, '*.jwk', '.remit/', 'decisions.jsonl'])

  const route = `http://127.0.0.1:8787/mcp/${name}`
  if (json) {
    printJson({
      config: join(dir, 'remit.yaml'),
      key_file: join(dir, KEY_FILE),
      jwks_file: join(dir, 'jwks.json'),
      issuer,
      url: route,
    })
    return
  }
  print(`Wrote remit.yaml, jwks.json and ${KEY_FILE}${dir === '.' ? '' : ` in ${dir}`}. The last is the signing key: keep it from agents.${url ? '' : `\nThe server starts in ${WORKSPACE}/, apart from the key and the log.`}

Next:
  remit tools --access read        see what a read-only run could call
  remit call SERVER/TOOL a=b       make one call, and see the decision
  remit serve                      start the gateway
  remit token mint --access read   make a token

Then point an MCP client at ${route}, with Authorization: Bearer <token>.`)
}

/** The command as it must be written to find the same program and files from the workspace. `.` becomes the workspace. */
function fromWorkspace([program = '', ...args]: string[], dir: string): string[] {
  const installed = `./node_modules/.bin/${program}`
  const rebased = args.map((arg) => {
    const [, flag = '', path = ''] = /^(--?[\w-]+=)?(.*)$/s.exec(arg) ?? []
    const isLocal = !isAbsolute(path) && resolve(dir, path) !== resolve(dir) && existsSync(join(dir, path))
    return isLocal ? flag + (relative(join(dir, WORKSPACE), join(dir, path)) || '.') : arg
  })
  return [/^[\w.-]+$/.test(program) && existsSync(join(dir, installed)) ? installed : program, ...rebased]
}

/** A copy that is already installed starts faster than npx does, and needs no network. */
function filesystemServer(dir: string): string[] {
  try {
    return ['node', createRequire(resolve(dir, 'remit.yaml')).resolve(`${FILESYSTEM_SERVER}/dist/index.js`)]
  } catch {
    return ['npx', '-y', FILESYSTEM_SERVER]
  }
}

function configText(issuer: string, name: string, upstream: object): string {
  const yaml = (value: object): string => new Document(value).toString({ lineWidth: 0 })
  return `# Paths are relative to this file. \${VAR} and \${file:path} expand in values.
listen: 127.0.0.1:8787
admin:
  listen: 127.0.0.1:8788

# Who may mint tokens.
${yaml({ issuers: [{ issuer, jwks_file: 'jwks.json' }] })}
# Each is served at /mcp/<name>. Give a command, or a url with its credential:
#   github:
#     url: https://mcp.example/mcp
#     headers: { Authorization: "Bearer \${GITHUB_TOKEN}" }
#     preset: github
${yaml({ upstreams: { [name]: upstream } })}
decision_log:
  file: decisions.jsonl

# A call that needs a person's approval stays open this long for the answer.
approvals:
  wait: 45s

# subagents:
#   max_launches: 5
#   max_age: 15m
`
}

function ignoreInGit(file: string, entries: string[]): void {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : ''
  const missing = entries.filter((entry) => !text.split(/\r?\n/).includes(entry))
  if (missing.length > 0) appendFileSync(file, `${text && !text.endsWith('\n') ? '\n' : ''}${missing.join('\n')}\n`)
}
