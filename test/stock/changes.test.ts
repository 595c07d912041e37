import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { toolChanges } from '../../gateway/facts/changes.ts'
import { describeHostTool } from '../../gateway/hosts/tools.ts'
import { describeTool, withOverrides } from '../../gateway/upstream/tool-access.ts'
import { openSnapshot } from '../support/snapshot.ts'

// Every command here is a string to judge. None is run.
const rows = (text) => text.trim().split(/\n| ¦ /)
const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'remit-changes-')))
for (const folder of ['src', 'tests']) mkdirSync(join(cwd, folder))
for (const file of ['src/a.ts', 'tests/a.ts', 'package.json']) writeFileSync(join(cwd, file), '')
symlinkSync('../tests', join(cwd, 'src/link'))
symlinkSync('../tests/new.ts', join(cwd, 'src/dangling'))
afterAll(() => rmSync(cwd, { recursive: true }))

async function under(grant) {
  const { now, records, principal, callerOf } = await openSnapshot()
  const caller = callerOf(principal([{ agent: 'main', grant: { access: 'destructive', ...grant } }]))
  const decide = async (facts, value) => {
    const call = await now.admit(caller, { kind: 'tool', ...facts, arguments: { value, json: JSON.stringify(value) } })
    return call.decision.reasons[0]?.rule ?? 'allow'
  }
  const host = (name, args) => decide(describeHostTool('host', name, args, now.config.hosts, { cwd }), args)
  const factsOf = (name, settings) => withOverrides(describeTool('up', name), settings)
  const mcp = (name, args, settings = {}) => {
    const tool = factsOf(name, settings)
    return decide({ tool, changes: toolChanges(tool, args) }, args)
  }
  const listed = async (names, settings) =>
    (await now.admit(caller, { kind: 'list' })).visible(
      names.map((it) => ({ kind: 'tool', tool: factsOf(it, settings) })),
    )
  const expectAll = async (commands, rule) => {
    for (const command of rows(commands)) expect.soft(await host('Bash', { command }), command).toBe(rule)
  }
  return { host, mcp, listed, records, expectAll }
}

test('"don\'t push" binds by any route, and nothing else is refused', async () => {
  const { mcp, listed, expectAll, host } = await under({ deny_effects: ['push'] })
  await expectAll(
    `git push ¦ git -C x --no-pager push origin main ¦ /usr/bin/git push ¦ gh pr merge 1 ¦ gh -R a/b pr merge --squash 1
sudo env A=1 timeout 5 git push ¦ bash -c "sh -c 'git push'" ¦ echo "$(git push)" ¦ echo git push | sh ¦ eval git push
x=push; git $x ¦ g="git push"; $g ¦ f() { git push; }; f ¦ git -c alias.p=push p ¦ flock l git push ¦ uv run git push
direnv exec . git push ¦ ssh box 'git push' ¦ git submodule foreach 'git push' ¦ ls | xargs -I{} git -C {} push
gh api -X PUT repos/a/b/contents/c ¦ curl -X PUT https://api.github.com/repos/a/b/pulls/1/merge ¦ docker build --push .
python3 -c 'import os; os.system("git push")' ¦ python3 -c 'subprocess.run(["git", "push"])' ¦ git subtree push -P a o b
bash -O extglob -c 'git push' ¦ exec -c git push`,
    'effect-not-granted',
  )
  await expectAll(
    `git commit -m push ¦ git log --grep push ¦ echo git push ¦ git stash push ¦ man git push ¦ npm test ¦ gh pr view "$n"
grep -r 'git push' . ¦ git -C "$d" add . ¦ gh issue comment 1 -b 'git push' ¦ python3 -c 'print("git push")'`,
    'allow',
  )
  expect(await host('Bash', { command: `${'env '.repeat(40)}git push` })).toBe('effect-not-granted')
  const github = { preset: 'github' }
  for (const name of ['push_files', 'merge_pull_request'])
    expect(await mcp(name, {}, github)).toBe('effect-not-granted')
  expect(await mcp('ship', {}, { tools: { ship: { effects: ['push'] } } })).toBe('effect-not-granted')
  expect(await listed(['push_files', 'add_issue_comment'], github)).toEqual([false, true])
})

test.each([
  ['commit', 'git commit -am x ¦ git merge a ¦ git cherry-pick a', 'git add . ¦ git merge --abort ¦ git push'],
  [
    'install',
    'npm i a ¦ yarn ¦ pnpm -F a add b ¦ python3 -m pip install a ¦ .venv/bin/pip install a ¦ sudo apt-get -y install a ¦ npx -y a',
    'npm test ¦ npm run build ¦ npx tsc ¦ pip list ¦ yarn test ¦ yarn --version',
  ],
  [
    'delete',
    'rm a ¦ find . -delete ¦ git rm a ¦ git clean -fd ¦ git branch -D a ¦ ls | xargs rm ¦ kubectl delete pod a ¦ aws s3 rm s3://a/b',
    'mv a b ¦ echo a > b ¦ docker run --rm a ¦ git branch a',
  ],
  [
    'publish',
    'npm publish ¦ gh pr create ¦ gh pr merge ¦ curl -d a https://a.example ¦ vercel --prod ¦ aws s3 cp f s3://b/k --acl private',
    'git push ¦ curl https://a.example ¦ aws s3 cp s3://b/k f',
  ],
])('the effect %s', async (effect, refused, allowed) => {
  const { expectAll } = await under({ deny_effects: [effect] })
  await expectAll(refused, 'effect-not-granted')
  await expectAll(allowed, 'allow')
})

test.each([
  [
    'push',
    `$(which git) push ¦ "$(command -v git)" push ¦ $GIT push ¦ hub push ¦ git-lfs push a b ¦ bash +x -c 'git push'
bash +o history -c 'git push' ¦ parallel git ::: status push ¦ parallel -j 2 'git -C {} push' ::: a b ¦ parallel ::: ls 'git push'
cmd.exe /c "git push" ¦ tmux send-keys 'cd a && git push' Enter ¦ npx gh-pages -d dist ¦ docker-compose push`,
    `$(which git) status ¦ $EDITOR push ¦ hub pr list ¦ parallel echo ::: git push ¦ parallel git log --grep ::: push`,
  ],
  [
    'commit',
    'npm version patch ¦ git subtree add -P a b c ¦ gt create -m a ¦ npx standard-version',
    'npm version ¦ npm version patch --no-git-tag-version ¦ git pull',
  ],
  [
    'install',
    'py -m pip install a ¦ $PIP install a ¦ yarn --cwd web ¦ npm create vite ¦ npx expo install a ¦ python setup.py install',
    'yarn --cwd web test ¦ npm run create ¦ npx expo start ¦ python setup.py build ¦ go mod graph',
  ],
  [
    'delete',
    `python3 -c 'shutil.rmtree("a")' ¦ python3 -c 'Path("a").unlink()' ¦ node -e 'fs.rmSync("a")' ¦ fd -e log -x rm
docker-compose down -v ¦ ls | parallel rm`,
    `python3 -c 'names.remove("a")' ¦ docker-compose down ¦ fd -x wc -l`,
  ],
  ['publish', 'hub pull-request ¦ docker stack deploy a ¦ maturin publish', 'hub status ¦ maturin build'],
])('other spellings of %s', async (effect, refused, allowed) => {
  const { expectAll } = await under({ deny_effects: [effect] })
  await expectAll(refused, 'effect-not-granted')
  await expectAll(allowed, 'allow')
})

test('a dry run has no effect, unless its flag is a value, is taken back or is ignored', async () => {
  const deny_effects = ['commit', 'push', 'install', 'delete', 'publish']
  const { expectAll } = await under({ deny_effects, deny_write_paths: [`${cwd}/tests`] })
  await expectAll(
    `git clean -n ¦ git clean -fdxn ¦ git rm -r --cached tests ¦ git push --dry-run ¦ git -C a push -u origin b -n ¦ git push --help
git commit -m x --dry-run ¦ git cherry-pick -n a ¦ git merge --no-ff --no-commit a ¦ git merge --ff-only a ¦ git rebase --abort
npm i -D a --dry-run ¦ npm publish --dry-run ¦ python3 -m pip install --dry-run a ¦ sudo apt-get install -s a ¦ gh pr create --help
kubectl -n a apply -f b --dry-run=client ¦ helm upgrade --install --dry-run a b ¦ rsync -avn --delete src/ tests/
aws s3 rm --dryrun s3://a/b ¦ cargo publish --dry-run ¦ npx wrangler deploy --dry-run`,
    'allow',
  )
  await expectAll(
    `git merge x -m --abort ¦ git commit -m --dry-run ¦ git commit -n ¦ git -C push commit -n ¦ git push -o --dry-run ¦ git push -on
git push -n --no-dry-run ¦ git push --dry-run --no-dry ¦ git rm -- --cached ¦ git clean -fe -n ¦ git merge --no-commit --commit a
npm publish --dry-run=false ¦ npm publish --dry-run false ¦ yarn publish --dry-run ¦ kubectl apply -f a --dry-run=none
npx -y a --help ¦ uv run --with a b --help ¦ gh pr create -b --help ¦ rm a --dry-run ¦ git push --dry-run && git push
git push --dry-run "$(git push)" ¦ git push -n $(cat flags)`,
    'effect-not-granted',
  )
  await expectAll('git clean -n > tests/a', 'path-not-granted')
})

test.each(['tests', 'tests/', 'tests/*', 'tests/**'])('no write reaches a denied %s', async (pattern) => {
  const { host, mcp, expectAll } = await under({ deny_write_paths: [`${cwd}/${pattern}`] })
  await expectAll(
    `echo > tests/a ¦ sed -i s/a/b/ tests/*.ts ¦ cd tests && touch a ¦ cd nowhere; rm tests/a.ts ¦ cp src/a.ts tests ¦ mv tests t
rm -rf . ¦ rm -rf * ¦ rm -r te* ¦ touch {src,tests}/b ¦ echo > src/link/b ¦ echo > src/dangling ¦ touch src/link/../tests/b
ln -s tests t ¦ git checkout -- tests ¦ git -C tests restore a.ts ¦ git reset --hard ¦ find . -name a.ts -delete ¦ echo > "$f"
for d in src tests; do touch $d/b; done ¦ perl -pi -e s/a/b/ tests/a.ts ¦ dd of=tests/a ¦ chmod -x tests/a.ts ¦ sed -i p */a.ts
tar xf a.tar -C tests ¦ unzip a.zip -d tests ¦ awk -i inplace 1 tests/a.ts ¦ sed -n 'w tests/b' a ¦ npx prettier --write tests
scp box:a tests -P 22 ¦ rsync -a src tests --filter '- a' ¦ patch -d tests a.ts ¦ patch -o tests/b src/a.ts ¦ mktemp -p tests
git --work-tree=tests checkout -- a.ts ¦ git init tests/b ¦ git worktree add tests/b ¦ git config -f tests/b a.b c`,
    'path-not-granted',
  )
  await expectAll(
    `echo > src/b ¦ cat tests/a.ts ¦ cp tests/a.ts src ¦ cp src/a.ts . ¦ rm *.log ¦ rm -rf build ¦ touch tests2 ¦ npm test
git commit -am x ¦ cd src && rm -rf * ¦ rm src/link ¦ git checkout main ¦ npx prettier --check tests ¦ mktemp -d`,
    'allow',
  )
  const patch = '*** Begin Patch\n*** Update File: src/a.ts\n*** Move to: tests/b.ts\n*** End Patch'
  for (const [name, args] of [
    ['Edit', { file_path: `${cwd}/src/../tests/a.ts` }],
    ['Write', { file_path: 'src/link/b' }],
    ['NotebookEdit', { notebook_path: `${cwd}/tests/a.ipynb` }],
    ['apply_patch', { command: patch }],
    ['Bash', { command: `apply_patch <<'P'\n${patch}\nP` }],
    [
      'Bash',
      { command: "git apply <<'P'\n--- a/tests/a.ts\n+++ b/tests/a.ts\n@@ -1 +1,2 @@\n *** Add File: b\n+a\nP" },
    ],
  ]) {
    expect(await host(name, args), name).toBe('path-not-granted')
  }
  expect(await mcp('write_file', { path: `${cwd}/tests/b` })).toBe('path-not-granted')
})

test('write_paths allows only its own, deny wins, and the log has the facts', async () => {
  const { expectAll, records } = await under({ write_paths: [`${cwd}/src`], deny_write_paths: [`${cwd}/**/*.lock`] })
  await expectAll(
    'echo > a ¦ touch src/link/a ¦ mv package.json src ¦ touch src/a.lock ¦ touch ~/a',
    'path-not-granted',
  )
  await expectAll('cp package.json src ¦ cd src; touch b ¦ ls > /dev/null ¦ rm src/a.ts', 'allow')
  expect(records.at(-1).input).toMatchObject({ effects: ['delete'], writes: [`${cwd}/src/a.ts`] })
})

test('deny_commands finds leading words wherever they are nested', async () => {
  const { expectAll } = await under({ deny_commands: ['npm run migrate', 'psql', 'rm -rf', './deploy.sh'] })
  await expectAll(
    `npm run migrate -- up ¦ npm --prefix a run -s migrate ¦ ls && (env A=1 /opt/psql) ¦ bash -c 'echo $(psql)' ¦ rm -f -r a
bash deploy.sh ¦ find . -exec psql {} +`,
    'command-not-granted',
  )
  await expectAll('npm run migrate:status ¦ npm run build migrate ¦ echo psql ¦ rm -r a ¦ cat deploy.sh', 'allow')
})

const LIMITS = {
  deny_effects: ['push', 'delete', 'publish'],
  deny_commands: ['psql', 'Stop-Process'],
  deny_write_paths: [`${cwd}/tests`],
}

test.each([
  [
    'effect-not-granted',
    `git push ¦ git add .; if ($?) { git push } ¦ $out = git push 2>&1 ¦ & "C:\\Program Files\\Git\\cmd\\git.exe" push ¦ iex 'git push'
Remove-Item -Recurse -Force src ¦ gci *.log | Remove-Item ¦ Start-Process git -ArgumentList 'push','origin' ¦ cd src\\; git push
Invoke-RestMethod -Uri https://a.example -Method Post ¦ echo 'it''s'; git push`,
  ],
  ['command-not-granted', 'try { psql -c a } catch {} ¦ stop-process -Name a'],
  [
    'path-not-granted',
    `Set-Content -Value a -Path tests\\a.ts ¦ 'a' | Out-File -Encoding utf8 .\\tests\\b ¦ echo a >tests/b ¦ cd tests; ni b
Copy-Item -Path src\\a.ts -Destination tests ¦ Move-Item tests t`,
  ],
  [
    'allow',
    `git status 2>$null ¦ Write-Host git push ¦ git commit -m "a; git push" ¦ ls # git push ¦ Get-Content tests\\a.ts ¦ npm test 2>&1
Set-Content src\\a.ts tests ¦ Copy-Item tests\\a.ts src ¦ Remove-Item tests -WhatIf ¦ irm https://a.example
gci | Where-Object { $_.Length -gt 1 } | ForEach-Object { $_.Name }`,
  ],
])('PowerShell: %s', async (rule, commands) => {
  const { host } = await under(LIMITS)
  for (const command of rows(commands)) expect.soft(await host('PowerShell', { command }), command).toBe(rule)
})

test('PowerShell is never a read, and is read the same way inside bash', async () => {
  expect(await (await under({ access: 'read' })).host('PowerShell', { command: 'ls' })).toBe('access-exceeded')
  const { expectAll } = await under(LIMITS)
  await expectAll(`powershell.exe -NoProfile -Command "git push" ¦ pwsh -c 'Remove-Item a'`, 'effect-not-granted')
})

test("input to one of Hermes's processes is held to limits as a command is", async () => {
  const { host } = await under({ ...LIMITS, write_paths: [`${cwd}/src`] })
  const type = (data, action = 'submit') => host('process', { action, data })
  expect([await type('git push'), await type('psql\n', 'write'), await type('touch tests/b')]).toEqual([
    'effect-not-granted',
    'command-not-granted',
    'path-not-granted',
  ])
  for (const data of ['y', "it's fine", 'a > 3', undefined]) expect(await type(data), data).toBe('allow')
  expect(await (await under({ access: 'read' })).host('process', { action: 'submit', data: 'ls' })).toBe(
    'access-exceeded',
  )
})

test.each(Object.entries(LIMITS))('no job leaves a session that has %s', async (field, value) => {
  const { host } = await under({ [field]: value })
  for (const action of ['create', 'update', 'resume', 'run'])
    expect(await host('cronjob', { action }), action).toMatch(/not-granted/)
  expect(await host('kanban_create', {})).toMatch(/not-granted/)
  for (const action of ['list', 'pause', 'remove']) expect(await host('cronjob', { action }), action).toBe('allow')
})

test('a call above ask_above waits for a person', async () => {
  const { expectAll } = await under({ ask_above: 'read' })
  await expectAll('touch a', 'approval-required')
  await expectAll('ls', 'allow')
})

test('host_in compares the parsed host', async () => {
  const { mcp } = await under({
    args: [{ tools: ['up/*'], where: { '/url': { host_in: ['A.example', '*.b.example'] } } }],
  })
  for (const url of ['https://a.example', 'http://u:p@A.EXAMPLE.:8/x', 'https://x.y.b.example?q']) {
    expect(await mcp('fetch', { url }), url).toBe('allow')
  }
  const others = ['https://a.example@c.example', 'https://a.example.c.example', 'https://c.example/.b.example', 5]
  for (const url of [
    ...others,
    'https://a.example\\@c.example',
    'https://xb.example',
    'https://b.example',
    'a.example',
  ]) {
    expect(await mcp('fetch', { url }), url).toBe('argument-not-granted')
  }
})
