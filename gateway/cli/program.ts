// Only the flags are here. Each command's code is loaded when it runs, so that none pays for another's libraries.
import { Command } from 'commander'
import { VERSION } from '../version.ts'
import { registerApprovals } from './approvals/index.ts'
import { registerCall } from './call/index.ts'
import { registerCredentials } from './credentials/index.ts'
import { registerHosts } from './hosts/index.ts'
import { registerLog } from './log/index.ts'
import { configOption, grantOptions, jsonOption } from './options.ts'
import { registerPolicy } from './policy/index.ts'
import { registerRuns } from './runs/index.ts'
import { registerScan } from './scan/index.ts'
import { registerToken } from './token/index.ts'

export function buildProgram(): Command {
  const program = new Command('remit')
    .description("Carries a user's limits to every sub-agent, and enforces them on every MCP call.")
    .version(VERSION)
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see the options.')
    .exitOverride()

  program
    .command('init')
    .description('write remit.yaml and a signing key')
    .usage('[options] [-- command...]')
    .argument('[command...]', 'a stdio MCP server to guard (default: the filesystem server, on ./workspace)')
    .option('--url <url>', 'a Streamable HTTP MCP server to guard instead')
    .option('--name <name>', "the upstream's name, which its route and grants use")
    .option('--dir <folder>', 'where to write', '.')
    .option('--issuer <issuer>', "the iss of the orchestrator's tokens", 'https://orchestrator.example')
    .addOption(jsonOption())
    .action(async (command, options) => (await import('./init.ts')).init(command, options))

  program
    .command('serve')
    .description('run the gateway')
    .addOption(configOption())
    .action(async (options) => (await import('./serve.ts')).serve(options))

  program
    .command('check')
    .description('check the configuration, its pins and its policy, as serve would when it starts')
    .option('--allow-missing <names...>', 'folders and variables that may not be there yet')
    .option('--offline', 'do not fetch a policy bundle from its URL')
    .option('--ready <duration>', 'also start the gateway, give it this long to be ready, and stop it')
    .addOption(configOption())
    .action(async (options) => (await import('./check.ts')).check(options))

  program
    .command('keygen')
    .description('make a signing key')
    .option('--out <file>', 'where to write the private key', 'orchestrator.jwk')
    .option('--jwks <file>', 'add its public half to this JWKS, keeping the keys that are there')
    .option('--alg <algorithm>', 'EdDSA, ES256 or RS256', 'EdDSA')
    .addOption(jsonOption())
    .action(async (options) => (await import('./keygen.ts')).keygen(options))

  registerToken(program)

  grantOptions(program.command('tools'))
    .description('show what a grant or token may call, and what the list costs in context')
    .argument('[upstream...]', 'only these upstreams')
    .option('--token <token>', 'the caller: a token, or - for standard input')
    .option('--type <type>', 'ask as a sub-agent of this type')
    .option('--all', 'also show the tools that it may not call')
    .option('--pin', 'accept the tools as they are now, and write them to the file that pins names')
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (names, options) => (await import('./tools/list.ts')).tools(names, options))

  registerCall(program)

  program
    .command('limits')
    .description('show the limits that a prompt states, and the standing rules of CLAUDE.md and AGENTS.md')
    .argument('[prompt...]', 'the prompt, or - for standard input')
    .option('--dir <folder>', "the project's folder", '.')
    .option('-c, --config <file>', 'a remit.yaml, for its hosts.read_only_phrases')
    .addOption(jsonOption())
    .action(async (words, options) => (await import('./limits.ts')).limits(words, options))

  registerPolicy(program)
  registerHosts(program)
  registerScan(program)
  registerRuns(program)
  registerApprovals(program)
  registerCredentials(program)
  registerLog(program)
  return program
}
