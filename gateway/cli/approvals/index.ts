import { type Command, Option } from 'commander'
import { adminOptions } from '../options.ts'

export function registerApprovals(program: Command): void {
  const approvals = program.command('approvals').description('see and answer the calls that wait for a person')

  adminOptions(approvals.command('list'))
    .description('show what is waiting')
    .option('--all', 'also those that were answered and are not yet used or expired')
    .action(async (options) => (await import('./list.ts')).list(options))

  for (const verb of ['approve', 'deny']) {
    const scope = new Option(
      '--scope <scope>',
      "this exact call, or all of this agent's calls that the same rules hold",
    )
    adminOptions(approvals.command(verb))
      .description(verb === 'approve' ? 'let a held call through' : 'refuse a held call')
      .argument('<id>', "the approval's id")
      .addOption(scope.choices(['call', 'agent']).default('call'))
      .option('--reason <text>', verb === 'approve' ? 'why, for the log' : 'why, for the agent and the log')
      .action(async (id, options) => (await import('./answer.ts')).answer(id, verb === 'approve', options))
  }

  adminOptions(approvals.command('withdraw'))
    .description('take an answer back, such as one for a whole agent')
    .argument('<id>', "the approval's id")
    .action(async (id, options) => (await import('./answer.ts')).withdraw(id, options))
}
