import type { Command } from 'commander'
import { adminOptions, grantOptions } from '../options.ts'

const RUN = "the run's name or id"

export function registerRuns(program: Command): void {
  const runs = program.command('runs').description('see, narrow and end the runs of a running gateway')

  adminOptions(runs.command('list'))
    .description('show runs, newest first')
    .option('--limit <n>', 'how many to show (default: 100, or all with --json)')
    .option('--after <cursor>', 'go on from where an earlier page ended')
    .option('--user <user>', "show one user's runs")
    .action(async (options) => (await import('./list.ts')).list(options))

  adminOptions(runs.command('show'))
    .description("show a run's instruction, narrowings and delegation tree")
    .argument('<run>', RUN)
    .action(async (run, options) => (await import('./show.ts')).show(run, options))

  adminOptions(runs.command('revoke'))
    .description('end a run, or one agent and its descendants')
    .argument('<run>', RUN)
    .argument('[agent...]', "the agent's id, or the ids from the root down to it")
    .action(async (run, agent, options) => (await import('./revoke.ts')).revoke(run, agent, options))

  grantOptions(adminOptions(runs.command('narrow')))
    .description('bind a whole run by one more grant, tokens already minted included')
    .argument('<run>', RUN)
    .action(async (run, options) => (await import('./narrow.ts')).narrow(run, options))

  adminOptions(runs.command('lift'))
    .description('lift a narrowing; sub-agents launched under it keep it')
    .argument('<run>', RUN)
    .argument('[narrowing]', "the narrowing's id, if the run has several")
    .action(async (run, narrowing, options) => (await import('./lift.ts')).lift(run, narrowing, options))

  adminOptions(runs.command('unlabel'))
    .description('take a label from every agent of a run, or from one')
    .argument('<run>', RUN)
    .argument('<label>', 'the label')
    .argument('[agent...]', 'the ids from the root down to the agent')
    .action(async (run, label, agent, options) => (await import('./unlabel.ts')).unlabel(run, label, agent, options))
}
