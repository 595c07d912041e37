import type { Command } from 'commander'

const OPA = ['--opa <program>', 'the opa program (default: policy.opa, else opa on PATH)'] as const
const JSON_OUTPUT = ['--json', 'print JSON'] as const
const CONFIG = ['-c, --config <file>', 'the configuration (default: $REMIT_CONFIG, else remit.yaml)'] as const
const DIR = ['[dir]', "the policy's folder (default: policy.dir, else policies)"] as const

export function registerPolicy(program: Command): void {
  const policy = program.command('policy').description('write, test and build your own Rego rules')

  policy
    .command('init')
    .description("write a first policy, its test and the input's schema, and add it to the configuration")
    .argument('[dir]', 'the folder to write', 'policies')
    .option(...CONFIG)
    .option(...JSON_OUTPUT)
    .action(async (dir, options) => (await import('./init.ts')).init(dir, options))

  policy
    .command('test')
    .description('run the Rego tests with opa, and again in the WASM engine that serves them')
    .argument(...DIR)
    .option(...CONFIG)
    .option(...OPA)
    .option(...JSON_OUTPUT)
    .action(async (dir, options) => (await import('./test.ts')).test(dir, options))

  policy
    .command('build')
    .description('check a policy and write it as an OPA bundle')
    .argument(...DIR)
    .option('-o, --output <file>', 'the bundle to write', 'bundle.tar.gz')
    .option('--signing-key <file>', 'sign with this private key, a JWK or PEM')
    .option('--revision <name>', 'what decisions call this policy (default: a digest of its sources)')
    .option(...CONFIG)
    .option(...OPA)
    .option(...JSON_OUTPUT)
    .action(async (dir, options) => (await import('./build.ts')).build(dir, options))

  policy
    .command('eval')
    .description('decide one action without running it, or replay a decision log against a policy')
    .argument('[server/tool]', 'the tool to call, such as github/push_files or host/Bash')
    .option('--args <json>', "the tool's or prompt's arguments")
    .option('--resource <server/uri>', 'read a resource instead')
    .option('--prompt <server/name>', 'get a prompt instead')
    .option('--launch <type>', 'launch a sub-agent instead')
    .option('--token <token>', "the caller's token (default: $REMIT_TOKEN)")
    .option('--log <file>', 'list the decisions in this log that the policy, flows and agents would change')
    .option('--policy <path>', 'a folder or bundle to try in place of the configured policy')
    .option(...CONFIG)
    .option(...OPA)
    .option(...JSON_OUTPUT)
    .action(async (tool, options) => {
      if (options.log === undefined) await (await import('./eval.ts')).evaluate(tool, options)
      else await (await import('./eval-log.ts')).evaluateLog(tool, options)
    })

  policy
    .command('suggest')
    .description('print the narrowest agents entries that allow what each type of sub-agent did')
    .requiredOption('--log <file>', 'the decision log')
    .option(...CONFIG)
    .option(...JSON_OUTPUT)
    .action(async (options) => (await import('./suggest.ts')).suggest(options))
}
