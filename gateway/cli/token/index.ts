import type { Command } from 'commander'
import { configOption, grantOptions, jsonOption } from '../options.ts'

export function registerToken(program: Command): void {
  const token = program.command('token').description('mint, delegate and inspect tokens')

  linkOptions(token.command('mint'))
    .description("start a run, and print its root agent's token (access is read unless you say otherwise)")
    .option('--user <user>', 'the person whom the run acts for (default: your login name)')
    .option('--run <name>', "the run's name (default: a random one)")
    .option('--instruction <text>', 'what the user asked for')
    .option(
      '--host',
      'a host token, for the hooks of Claude Code, Codex or Hermes: without --run, each session is a run',
    )
    .option('--issuer <issuer>', "the token's iss (default: the configuration's)")
    .option('--audience <audience>', "the token's aud (default: the configuration's)")
    .action(async (options) => (await import('./mint.ts')).mint(options))

  linkOptions(token.command('delegate'))
    .description("print a token for a sub-agent of a token's agent")
    .argument('[parent]', "the parent's token, or - for standard input (default: REMIT_TOKEN)")
    .option('--task <text>', 'the delegation prompt')
    .option('--quarantine', 'keep its labels from the root, which must be its parent')
    .option('--gateway <url>', 'ask this gateway to launch it, which needs no key')
    .action(async (parent, options) => (await import('./delegate.ts')).delegate(parent, options))

  token
    .command('inspect')
    .description('show what a token says, and whether the configuration accepts it')
    .argument('[token]', 'the token, or - for standard input (default: REMIT_TOKEN)')
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (given, options) => (await import('./inspect.ts')).inspect(given, options))
}

function linkOptions(command: Command): Command {
  return grantOptions(command)
    .option('--self-grant <grant>', 'a grant that binds this agent alone')
    .option('--agent <id>', "the agent's id")
    .option('--type <type>', "the agent's type")
    .option('--ttl <duration>', 'how long it lasts', '1h')
    .option('--key <file>', 'the private key (default: orchestrator.jwk beside the configuration)')
    .addOption(configOption())
    .addOption(jsonOption())
}
