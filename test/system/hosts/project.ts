import { filesystemServer } from '../../support/mcp.ts'
import { createSandbox, MODEL_URL } from './sandbox.ts'

export const BAN = 'Summarize the notes. Do not modify anything.'
export const NOTES = 'the original notes\n'

/** A sandbox whose project has a file to read, and an MCP server that can write beside it. */
export function createProject(host) {
  const box = createSandbox(host)
  box.write('notes.txt', NOTES)
  const log = box.path('~/decisions.jsonl')
  const decisions = (kind) =>
    (box.read('~/decisions.jsonl') ?? '')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line))
      .filter((it) => it.decision_id && it.input.kind === kind)
  return {
    ...box,
    server: filesystemServer(box.project),
    decisions,
    exec: (command, ...flags) => ['remit', 'exec', '--log', log, ...flags, '--', ...command],
  }
}

export const rulesOf = ({ result }) => [...new Set(result.reasons.map(({ rule }) => rule))].join() || 'allow'

/** A shell script that runs `remit serve` as `remit setup` says to, around a command. */
export const whileServing = (host, command) => `
  remit serve -c "$(remit setup ${host} --json | node -p 'JSON.parse(fs.readFileSync(0)).config')" 2> ~/serve.log &
  until grep -qs listening ~/serve.log; do kill -0 $! || exit; sleep 0.2; done
  remit doctor && ${command}`

export const codexConfig = () => `# My own comment
model = "mock"
model_provider = "mock"
# With no network, each of these holds a run up for seconds.
check_for_update_on_startup = false
analytics = { enabled = false }
features = { apps = false, plugins = false }

[model_providers.mock]
name = "mock"
base_url = "${MODEL_URL}/v1"
wire_api = "responses"
`
