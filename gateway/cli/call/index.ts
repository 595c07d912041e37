import type { Command } from 'commander'
import { configOption, grantOptions, jsonOption } from '../options.ts'

export function registerCall(program: Command): void {
  grantOptions(program.command('call'))
    .description('make one tool call and show the decision (access is read unless you say otherwise)')
    .argument('<server/tool>', 'the tool, as `remit tools --all` names it')
    .argument('[arguments...]', 'name=text, name:=JSON, a JSON object, or - for one on standard input')
    .option('--token <token>', 'call as this agent, in place of a new run: a token, or - for standard input')
    .option('--run <name>', 'the run, so that several calls share their labels, budget and approvals')
    .option('--user <user>', 'the person whom the run acts for (default: your login name)')
    .option('--instruction <text>', 'what the user asked for')
    .option('--key <file>', 'the private key (default: orchestrator.jwk beside the configuration)')
    .option('--issuer <issuer>', "the token's iss (default: the configuration's)")
    .option('--gateway <url>', 'call through this running gateway (default: start one for this call)')
    .addOption(configOption())
    .addOption(jsonOption())
    .action(async (name, words, options) => (await import('./call.ts')).call(name, words, options))
}
