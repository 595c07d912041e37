import { spawn } from 'node:child_process'
import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import { writeWrapper } from '../../hosts/confine/wrapper.ts'
import { EXEC_VARIABLE } from '../../hosts/setup/connection.ts'
import { execConfig } from '../../hosts/setup/exec-config.ts'
import { typedCommand } from '../../hosts/setup/hook-settings.ts'
import { recognise } from '../../hosts/setup/installers.ts'
import { writeJsonFile } from '../../hosts/setup/json-file.ts'
import { type Report, readReport } from '../../hosts/setup/report.ts'
import { describeOutside } from '../../hosts/setup/servers.ts'
import { mintHostToken } from '../../hosts/setup/state.ts'
import { codeOf, messageOf, RemitError } from '../../model/errors.ts'
import type { Logger } from '../../model/runtime.ts'
import { shellQuote } from '../../model/text.ts'
import { createGateway } from '../../server.ts'
import { grantOf } from '../grant.ts'
import type { GrantOptions, JsonOptions } from '../options.ts'
import { printError } from '../output.ts'
import { formatReport } from './report.ts'

interface ExecOptions extends GrantOptions, JsonOptions {
  config?: string
  host?: string
  log?: string
}

/** Longer than any session. The token reaches only this gateway's port, and is deleted with it. */
const TOKEN_TTL = '30d'
const MAX_TROUBLES = 20

/** Standard output is the host's alone. */
export async function exec(words: string[], options: ExecOptions): Promise<void> {
  const { host, command } = await recognise(words, options.host)
  const grant = grantOf(options)
  const servers = await host.findServers(command)
  const { config, signer, logFile, unmatched } = execConfig(host, servers.upstreams, options)
  const token = await mintHostToken(signer, grant, TOKEN_TTL)
  const logStart = statSync(logFile, { throwIfNoEntry: false })?.size ?? 0
  const troubles = new Set(
    unmatched.map((name) => `upstreams.${name} was not used: no server of that name is behind Remit.`),
  )
  const gateway = await createGateway(config, { log: collecting(troubles) })
  const folder = mkdtempSync(join(tmpdir(), 'remit-'))
  let report: Report
  try {
    const [connectionFile, admin_config] = [join(folder, 'connection.json'), join(folder, 'admin.json')]
    const connection = {
      url: gateway.url,
      token,
      admin_config,
      command: typedCommand(),
      mcp_source: host.mcpSources?.exec,
      confine: config.hosts.confine === 'off' ? undefined : await writeWrapper(folder),
    }
    writeJsonFile(connectionFile, connection)
    writeJsonFile(admin_config, { admin: { listen: new URL(gateway.adminUrl).host, token: gateway.adminToken } })
    const upstreams = Object.keys(config.upstreams)
    const { args, env } = await host.guard(command, { connection, connectionFile, upstreams }, folder)
    if (!options.json) {
      const outside = Object.entries(servers.outside).filter(([name]) => !upstreams.includes(name))
      const guarded = ['built-in tools', ...upstreams].join(', ')
      printError(`Remit guards ${guarded}. For \`remit runs\` and \`remit approvals\`, add: -c ${admin_config}`)
      for (const line of describeOutside(Object.fromEntries(outside))) printError(line)
    }
    const [program, ...leading] = command.program
    process.exitCode = await runToEnd(program, [...leading, ...args], { ...env, [EXEC_VARIABLE]: connectionFile })
    report = await readReport(logFile, logStart, gateway)
  } finally {
    rmSync(folder, { recursive: true, force: true })
    await gateway.close()
  }
  report.troubles = [...troubles]
  printError(options.json ? JSON.stringify(report) : formatReport(report))
  const { session, limits } = report
  if (options.json || !session) return
  // A fork that the command line asked for was the session on screen. Any other may have gone to the background.
  const stop = session.forked && !command.args.includes('--fork-session') ? host.stopArgs?.(session.id) : undefined
  if (!stop && !grant && limits.every(({ lifted }) => lifted)) return
  const line = (args: string[]): string => [...command.program, ...args].map(shellQuote).join(' ')
  const remit = [typedCommand(), ...process.argv.slice(2, -words.length).map(shellQuote)].join(' ')
  // A background copy that has done nothing may never be saved. The session that it came from has the same limits.
  const resumed = session.from !== undefined && host.isSaved?.(session.id) === false ? session.from : session.id
  if (stop) printError('If you left this session in the background, it has lost its gateway and can run no tool.')
  printError('Without Remit, a resumed session has no limits. To keep them, resume with:')
  printError(`  ${stop ? `${line(stop)}; ` : ''}${remit} ${line(host.resumeArgs(resumed))}`)
}

function runToEnd(program: string, args: string[], env: Record<string, string>): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } })
  // A terminal sends its interrupt to the host too, which may take it for less than "quit".
  process.on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'))
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal))
  return new Promise((resolve, reject) => {
    child.on('exit', (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)))
    child.on('error', (error) => {
      const why =
        codeOf(error) === 'ENOENT' ? 'there is no such program. Install it, or give its path.' : messageOf(error)
      reject(new RemitError('invalid-usage', `Cannot run ${program}: ${why}`))
    })
  })
}

/** The host owns the terminal, so trouble waits for the report. */
function collecting(troubles: Set<string>): Logger {
  const note: Logger['warn'] = (fields, message) => {
    if (troubles.size < MAX_TROUBLES) troubles.add([message, ...Object.values(fields).filter(Boolean)].join(': '))
  }
  return { info() {}, warn: note, error: note }
}
