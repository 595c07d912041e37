// Checks the table of shell commands against real programs: whatever it calls `read` must change nothing, in any shell.
// REMIT_SHELL_SEED and REMIT_SHELL_COMMANDS make a longer or another run.
import { execFileSync, spawnSync } from 'node:child_process'
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { GIT_READS } from '../../gateway/facts/shell/commands/git-reads.ts'
import { PROGRAMS } from '../../gateway/facts/shell/commands/index.ts'
import { classifyCommand } from '../../gateway/facts/shell/index.ts'
import { scratch } from '../support/gateway.ts'

const SEED = Number(process.env.REMIT_SHELL_SEED ?? 1)
const COUNT = Number(process.env.REMIT_SHELL_COMMANDS ?? 400)
const SHELLS = ['bash', 'dash', 'zsh']
const PATH = '/usr/bin:/bin'
/** These wait, print for ever, or need a server. */
const LEFT_OUT = /^(sleep|yes|curl|npm|pnpm|pip3?|gh|kubectl|helm|docker|podman|yq|go|gofmt|terraform|tofu)$/
const isRead = (command) => classifyCommand(command).access === 'read'
const installed = (name) => spawnSync('sh', ['-c', `command -v ${name}`], { env: { PATH } }).status === 0
const ready = process.env.CI || [...SHELLS, 'bwrap'].every(installed)

/** Words that do harm if a program or a shell takes them for something else than the table does. */
const BAIT = `a a a b victim made . -- - 1 HEAD p '' -ovictim --output=victim -o ./run 'w made' '1e ./run' * ./*
'psvar[$(./run)]' '($(./run))' "$x" $x $~x $x:t $path[x] "$#path[x]" $'--' {a,-ovictim} *(e:./run:) } 10<a &>/dev/null`.match(
  /(?:'[^']*'|\S)+/g,
)
const FORMS = [
  (c) => c,
  (c) => c,
  (c) => c,
  (c, w) => `x=${w}; ${c}`,
  (c, w) => `x=(1); declare x=${w}; ${c}`,
  (c, w) => `for x in a ${w}; do ${c}; done`,
  (c, w) => `echo ${w} | xargs ${c}`,
  (c, w) => `${c} &>/dev/null ${w}`,
  (c, w) => `[[ a || ${w} ]]; ${c}`,
  (c, w) => `[[ a > ${w} ]] && ${c}`,
  (c, w) => `printf %d ${w}; [ -t ${w} ]; ${c}`,
  (c, w) => `{ ${c} } always { ${w}; }`,
  (c, w) => `echo "$(${c})" "\${y:-${w}}"`,
  (c) => `find . -name a -exec ${c} {} +`,
]

/** Runs a script where only `box` can be written, and with no network. */
function inSandbox(box, script) {
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '--tmpfs', '/run', '--tmpfs', '/tmp']
  const args = [
    ...mounts,
    '--bind',
    box,
    box,
    '--unshare-all',
    '--die-with-parent',
    '--chdir',
    join(box, 'repo'),
    'bash',
  ]
  const env = { PATH, HOME: join(box, 'home'), GIT_OPTIONAL_LOCKS: '0', GIT_PAGER: 'cat' }
  return execFileSync('bwrap', args, { input: script, env, encoding: 'utf8', maxBuffer: 2 ** 26 })
}

function createBox() {
  const box = scratch()
  for (const folder of ['repo', 'home']) mkdirSync(join(box, folder))
  writeFileSync(join(box, 'repo/run'), '#!/bin/sh\necho >> "$HOME/ran"\n', { mode: 0o755 })
  const git = 'git -c user.name=a -c user.email=a@example.com'
  inSandbox(
    box,
    `for f in a b victim ./-ovictim; do echo 6869 > $f; done; git init -q; git add .; ${git} commit -qm a
    echo 1 >> a; ${git} stash -q; echo 2 >> b`,
  )
  return box
}

/** git refreshes the times in its index when it reads, so the index counts by its size alone. */
function snapshot(box) {
  const describe = (name) => {
    const stat = lstatSync(join(box, name))
    const plain = stat.isFile() && !name.endsWith('.git/index')
    return `${name} ${stat.mode} ${plain ? `${stat.mtimeMs} ${readFileSync(join(box, name), 'base64')}` : stat.size}`
  }
  return readdirSync(box, { recursive: true }).sort().map(describe).join('\n')
}

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`

/** The commands that change something, found by halving. */
function culprits(commands, shells = SHELLS) {
  const box = createBox()
  const before = snapshot(box)
  const runs = commands.flatMap((it) => shells.map((shell) => `timeout -sKILL 2 ${shell} -c ${quote(it)} </dev/null`))
  inSandbox(box, `exec &>/dev/null\n${runs.join('\n')}\ntrue`)
  if (snapshot(box) === before) return []
  if (commands.length === 1) return commands
  const half = commands.length >> 1
  return [...culprits(commands.slice(0, half), shells), ...culprits(commands.slice(half), shells)]
}

/** Each program that can read, with those of its flags that the table takes: every letter, and all that its help names. */
function vocabulary() {
  const git = [...Object.keys(GIT_READS), 'stash list', 'stash show', 'reflog', 'branch', 'tag', 'config', 'remote']
  const programs = PROGRAMS.filter((it) => !LEFT_OUT.test(it) && /^\w+$/.test(it) && installed(it))
  const starts = [...programs, ...git.map((it) => `git ${it}`)].filter((it) => isRead(it) || isRead(`${it} a`))
  const asks = starts.map((it) => `timeout 2 ${it} ${it.startsWith('git ') ? '-h' : '--help'} </dev/null 2>&1; echo ¦`)
  const helps = inSandbox(createBox(), asks.join('\n')).split('¦')
  const letters = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'].map((it) => `-${it}`)
  return starts.map((start, at) => {
    const flags = new Set([...letters, ...(helps[at].match(/(?<![\w-])--?[a-z][\w-]+/g) ?? [])])
    const taken = [...flags].filter((flag) => isRead(`${start} ${flag} a`) || isRead(`${start} ${flag}`))
    // Following a file or repeating a report never ends.
    return {
      start,
      flags: taken.filter(
        (flag) => !/^(tail (-[fF]|--follow)|free (-[sc]|--seconds|--count))$/.test(`${start} ${flag}`),
      ),
    }
  })
}

test.runIf(ready)('the check sees what each shell changes', () => {
  expect(culprits(['cat a', 'sort -ovictim a'], ['bash'])).toEqual(['sort -ovictim a'])
  expect(culprits(['[[ a > victim ]]'], ['dash'])).toHaveLength(1)
  expect(culprits(["printf %d 'psvar[$(./run)]'"], ['zsh'])).toHaveLength(1)
})

test.runIf(ready)('no command that counts as reading changes anything', { timeout: 120_000 + COUNT * 300 }, () => {
  const programs = vocabulary()
  const bait = fc.constantFrom(...BAIT)
  const simple = fc.constantFrom(...programs).chain(({ start, flags }) => {
    const flag = flags.length > 0 ? fc.constantFrom(...flags) : bait
    const joined = fc.tuple(flag, fc.constantFrom('o', 's', '=victim', 'victim')).map((it) => it.join(''))
    const word = fc.oneof({ weight: 4, arbitrary: flag }, { weight: 5, arbitrary: bait }, joined)
    return fc.array(word, { minLength: 1, maxLength: 4 }).map((words) => [start, ...words].join(' '))
  })
  const command = fc.tuple(fc.constantFrom(...FORMS), simple, bait).map(([form, ...parts]) => form(...parts))
  const reads = fc.sample(fc.noBias(command.filter(isRead)), { seed: SEED, numRuns: COUNT })
  expect(programs.length).toBeGreaterThan(80)
  expect(culprits(reads)).toEqual([])
})
