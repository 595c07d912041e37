import type { Command } from 'commander'
import { jsonOption } from '../options.ts'

export function registerScan(program: Command): void {
  const more = (value: string, earlier: string[] = []): string[] => [...earlier, value]
  program
    .command('scan')
    .description('show what sub-agents inherit, and what they did; exits 1 on findings')
    .argument(
      '[path...]',
      "agent files, transcripts, stream-json output, folders of them, or - (default: this project's agents)",
    )
    .option('--saved', "also read this project's saved sessions")
    .option('--instruction <text>', "the user's prompt, which stream-json output leaves out")
    .option('--mcp-config <file>', 'start the servers of a .mcp.json, to learn their tools')
    .option('-c, --config <file>', 'likewise the upstreams of a remit.yaml, whose hosts settings then apply too')
    .option('--tool-list <server=file>', "a server's saved tools/list result; repeat it for each server", more)
    .addOption(jsonOption())
    .action(async (paths, options) => (await import('./print.ts')).printScan(paths, options))
}
