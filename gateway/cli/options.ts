import { type Command, Option } from 'commander'

export interface ConfigOptions {
  config: string
}

export interface JsonOptions {
  json?: boolean
}

export interface GrantOptions {
  grant?: string
  access?: string
  tools?: string[]
  denyTools?: string[]
  denyEffects?: string[]
  writePaths?: string[]
  denyWritePaths?: string[]
  denyCommands?: string[]
  askAbove?: string
  maxCalls?: string
}

export interface AdminOptions extends ConfigOptions, JsonOptions {
  adminUrl?: string
}

export function configOption(): Option {
  return new Option('-c, --config <file>', 'the configuration').env('REMIT_CONFIG').default('remit.yaml')
}

export function jsonOption(): Option {
  return new Option('--json', 'print JSON, for scripts')
}

export function grantOptions(command: Command): Command {
  const list = (value: string, earlier: string[] = []): string[] => [
    ...earlier,
    ...value
      .split(',')
      .map((it) => it.trim())
      .filter(Boolean),
  ]
  return command
    .option('--access <level>', 'the ceiling: read, write or destructive')
    .option('--tools <patterns>', 'only these tools, such as github/issue_*,files/read_file', list)
    .option('--deny-tools <patterns>', 'never these tools', list)
    .option('--deny-effects <effects>', 'never these: commit, push, install, delete, publish', list)
    .option('--write-paths <paths>', 'change only these files and folders, such as src,docs/*.md', list)
    .option('--deny-write-paths <paths>', 'never change these', list)
    .option('--deny-commands <commands>', 'never these shell commands, such as "npm run migrate,psql"', list)
    .option('--ask-above <level>', 'a person approves each call above this access')
    .option('--max-calls <number>', 'a budget of calls')
    .option('--grant <grant>', 'a whole grant: JSON, or a JSON or YAML file')
}

/** For commands that talk to a running gateway. */
export function adminOptions(command: Command): Command {
  return command
    .addOption(configOption())
    .addOption(
      new Option('--admin-url <url>', 'the admin listener, whose token is in REMIT_ADMIN_TOKEN').env('REMIT_ADMIN_URL'),
    )
    .addOption(jsonOption())
}
