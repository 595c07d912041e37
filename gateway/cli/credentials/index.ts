import { type Command, InvalidArgumentError } from 'commander'
import { adminOptions, configOption } from '../options.ts'

export function registerCredentials(program: Command): void {
  const whose = (command: Command): Command =>
    command
      .option(
        '--user <user>',
        "for this user of the configuration's gateway, and not for `remit exec` and `remit setup`",
      )
      .option('--issuer <issuer>', "that user's issuer, if the configuration lists several")
      .option('--gateway <url>', 'at this gateway, as the user whose token is in REMIT_TOKEN')
      .addOption(configOption())

  whose(program.command('login'))
    .description('connect an MCP server that needs a sign-in')
    .argument('[upstream]', 'its name, in your host or in remit.yaml. With none, show what is connected')
    .option('--url <url>', 'its address, if it is in neither')
    .option('--port <port>', 'where the browser comes back to, for a client that was registered by hand', checkPort)
    .option('--no-open', 'only print the link')
    .action(async (name, options) => (await import('./login.ts')).login(name, options))

  whose(program.command('logout'))
    .description('disconnect an MCP server')
    .argument('<upstream>', 'its name')
    .action(async (name, options) => (await import('./login.ts')).logout(name, options))

  const credentials = program
    .command('credentials')
    .description("see and remove users' credentials at a running gateway")
  adminOptions(credentials.command('list'))
    .description('show who has connected what')
    .action(async (options) => (await import('./admin.ts')).list(options))
  adminOptions(credentials.command('disconnect'))
    .description("remove a user's credential")
    .argument('<user>', 'their name, or the id that `list` shows')
    .argument('<upstream>', "the upstream's name")
    .action(async (user, upstream, options) => (await import('./admin.ts')).disconnect(user, upstream, options))
}

function checkPort(port: string): string {
  if (/^\d+$/.test(port) && Number(port) <= 65_535) return port
  throw new InvalidArgumentError('Expected a number up to 65535.')
}
