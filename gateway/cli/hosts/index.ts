import { Argument, type Command, Option } from 'commander'
import { HOSTS } from '../../hosts/registry.ts'
import { grantOptions, jsonOption } from '../options.ts'

const NAMES = HOSTS.map(({ name }) => name)

export function registerHosts(program: Command): void {
  // Unlike elsewhere it has no default, as these commands need no configuration.
  const config = (): Option =>
    new Option('-c, --config <file>', 'the configuration (default: remit.yaml, if there is one)').env('REMIT_CONFIG')

  grantOptions(program.command('exec'))
    .description('run Claude Code, Codex or Hermes behind a gateway of its own, with no set-up')
    .usage('[options] -- claude|codex|hermes [arguments...]')
    .argument('<command...>', 'the host and its arguments')
    .addOption(new Option('--host <host>', 'which host it is, if the command does not show it').choices(NAMES))
    .option('--log <file>', 'where to write the decision log')
    .option('--json', 'print the closing report as JSON, on standard error')
    .addOption(config())
    .passThroughOptions()
    .action(async (command, options) => (await import('./exec.ts')).exec(command, options))

  grantOptions(program.command('setup'))
    .description("put a host's hooks and MCP servers behind `remit serve` until undone")
    .addArgument(new Argument('<host>').choices(NAMES))
    .option('--undo', "put the host's settings back")
    .option('--key <file>', "your configuration's signing key (default: orchestrator.jwk beside it)")
    .option('--issuer <issuer>', "that key's issuer, if the configuration lists several")
    .option('--ttl <duration>', 'how long the host token lasts', '365d')
    .addOption(config())
    .addOption(jsonOption())
    .action(async (host, options) => (await import('./setup.ts')).setup(host, options))

  program
    .command('doctor')
    .description('check the configuration, keys, upstreams and hooks')
    .addOption(config())
    .addOption(jsonOption())
    .action(async (options) => (await import('./doctor.ts')).doctor(options))

  // Only for the help. bin.cts runs it before any of this is loaded.
  program
    .command('hook')
    .description("pass a host's hook event from standard input to the gateway")
    .addArgument(new Argument('<host>').choices(NAMES))
    .option('--connection <file>', 'JSON with url and token (default: REMIT_URL and REMIT_TOKEN)')

  program
    .command('relay', { hidden: true })
    .description('serve one upstream of a gateway on standard input and output')
    .argument('<upstream>')
    .requiredOption('--connection <file>')
    .action(async (upstream, options) =>
      (await import('../../hosts/codex/relay.ts')).relay(upstream, options.connection),
    )
}
