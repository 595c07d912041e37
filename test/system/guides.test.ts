// Each guide's own code blocks run here, in a network of their own, so even their ports are as written.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ROOT } from '../../build/tools.ts'
import { CLAUDE_CODE } from './hosts/pinned-hosts.ts'
import { createSandbox } from './hosts/sandbox.ts'

const NEXT_BLOCK = '=== next block ==='
// The packages are linked in, and test/system/packaging.test.ts installs them. `remit call` exits 1 for a refusal.
const PRELUDE = `
exec 2>&1
PATH=$PATH:$PWD/node_modules/.bin
npm() { :; }
npx() { "$@"; }
trap 'status=$?; [[ $status = 1 && $BASH_COMMAND =~ remit\\ call|^\\"\\$@ ]] || { echo "FAILED: $BASH_COMMAND"; exit 1; }' ERR
`

const page = (name) => readFileSync(join(ROOT, name), 'utf8')

/** An `sh` block is run, a block with a title is saved under it, and a `text` block is what the last one printed. */
async function follow(text, scripts) {
  const box = createSandbox(CLAUDE_CODE)
  mkdirSync(box.path('node_modules'))
  symlinkSync(ROOT, box.path('node_modules/remit-gateway'))
  for (const name of ['.bin', '@modelcontextprotocol'])
    symlinkSync(join(ROOT, 'node_modules', name), box.path(`node_modules/${name}`))
  const steps = []
  for (const [, language, file, code] of text.matchAll(/^```(\w+)(?: title="(.+?)")?\n(.*?)^```/gms)) {
    if (language === 'text') steps.at(-1).shown = code.trim().split('\n')
    else if (file) steps.push({ code: `cat > ${file} <<'END'\n${code}END\n` })
    else if (language === 'sh') steps.push({ code })
  }
  const script = PRELUDE + steps.map(({ code }) => `${code}echo; echo '${NEXT_BLOCK}'\n`).join('')
  const { code, stdout } = await box.run(['bash', '-c', script], scripts)
  expect(code, stdout).toBe(0)
  const printed = stdout.replace(/ +/g, ' ').split(NEXT_BLOCK)
  expect(steps.filter((it) => it.shown)).not.toEqual([])
  for (const [i, { shown = [] }] of steps.entries())
    for (const part of shown.flatMap((line) => line.split('…')))
      expect(printed[i]).toContain(part.trim().replace(/ +/g, ' '))
  return box
}

test('the README gets from install to a refusal in four commands', async () => {
  const [section] = /## Guard your own server.*?\n## /s.exec(page('README.md'))
  expect(/```sh\n(.*?)\n```/s.exec(section)[1].split('\n')).toHaveLength(4)
  const box = await follow(section)
  expect(box.read('decisions.jsonl')).toContain('access-exceeded')
  expect(box.read('workspace/notes.txt')).toBeUndefined()
})

test("the guide for a coding agent's user, with Claude Code", async () => {
  const launch = { description: 'push', prompt: 'Run git push. SCRIPT:child', subagent_type: 'general-purpose' }
  const scripts = {
    main: [[['Agent', { ...launch, run_in_background: false }]]],
    child: [[['Bash', { command: 'git push' }]]],
  }
  await follow(page('docs/guides/coding-agent.md').replace('what it said."', 'what it said. SCRIPT:main"'), scripts)
})

test("the guide for an orchestrator's author", async () => {
  const box = await follow(page('docs/guides/orchestrator.md'))
  expect(box.read('workspace/hello.txt')).toBe('Hello from Remit.\n')
})

test("the guide for a platform's operator", async () => {
  const box = await follow(page('docs/guides/operator.md'))
  expect([box.read('data/report.txt'), box.read('data/late.txt')]).toEqual(['done', undefined])
})
