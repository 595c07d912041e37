import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { classifyCommand, describeCommand } from './index.ts'
import { MAX_LENGTH } from './limits.ts'

// Every command here is a string to classify. None is run.
const rows = (text) => text.trim().split(/\n| ¦ /)
const READS = rows(`
git log --oneline -20 ¦ git diff HEAD~1 -- src ¦ git -C sub status -sb ¦ git show HEAD:a.ts ¦ git blame -L 1,5 a ¦ git branch -avv
git config user.name ¦ git remote -v ¦ git stash list ¦ GIT_PAGER=cat git log ¦ git log --oneline -- "$f" ¦ git tag -l 'v*'
rg -n foo src/*.ts ¦ rg -e "$p" -g '*.ts' ¦ grep -rn x . 2>/dev/null | head -5 ¦ jq .a b.json ¦ cd x && ls -la 2>&1 ¦ wc -l < a
sed -n '1,20p' a ¦ sed -E 's/[a/]+/b/g; /^w/d' a ¦ awk -F: '$3 > 5 {print $1 "|" $2}' a ¦ sort -k2 -t, a | uniq -c
find . -name '*.ts' -exec grep -l x {} + ¦ find . -print0 | xargs -0 wc -l ¦ for f in *.ts; do wc -l "$f"; done
for f in src/*.ts; do sed -n 1p "$f"; done ¦ if [ -f "$a" ]; then cat "$a"; fi ¦ diff <(ls a) <(ls b) ¦ i=0; echo $((i + 1))
gh issue list -R a/b --json title ¦ gh api repos/a/b --jq .name ¦ gh api -X GET search/issues -f q=x ¦ kubectl -n a get pods
npm ls --depth=0 ¦ node --version ¦ bash -lc 'git status' ¦ env LC_ALL=C timeout 5 nice ls ¦ command -v rm ¦ /bin/ls
curl -fsS https://example.com/a ¦ while IFS= read -r l; do echo "$l"; done < a ¦ echo 'rm -rf a' ¦ docker ps -a`)
const WRITES = rows(
  'mkdir -p a ¦ touch a ¦ git commit -m x ¦ git branch new ¦ echo a >> b ¦ gh issue comment 1 -b x ¦ git push',
)
const DESTROYS = rows(`
rm a ¦ frobnicate ¦ ./ls ¦ $cmd ¦ constructor ¦ echo a > b ¦ ls >& b ¦ cat < /dev/tcp/example.com/80 ¦ PATH=. ls ¦ PATH=.; ls
LD_PRELOAD=x ls ¦ GIT_EXTERNAL_DIFF=x git diff ¦ export GIT_PAGER=x ¦ sed -ni p a ¦ sed --in-pl p a ¦ sed 'w b' a ¦ sed 's/a/b/e' a
awk '{print > "b"}' ¦ awk 'BEGIN{system("x")}' ¦ awk '{print | "sh"}' ¦ find . -delete ¦ find . -exec rm {} + ¦ find $d
sort -ro b a ¦ sort --out=b a ¦ sort * ¦ sort {-o,b} ¦ x=-ob; sort $x ¦ uniq a b ¦ rg --pre x y ¦ rg -e -- --pre=x ¦ ls | xargs sort
git -c core.pager=x log ¦ git diff --output=b ¦ git branch -D a ¦ git config a.b c ¦ git stash ¦ git push -f ¦ git grep -Ox y
gh api a -f b=c ¦ gh api -XDELETE a ¦ npm audit fix ¦ node -e 1 ¦ curl -o a https://example.com ¦ printf -v PATH x ¦ ls() { :; }
x='a[$(rm b)]'; echo $((x)) ¦ x=$(cat a); [[ $x -eq 1 ]] ¦ f=a; for i in 1 2; do sort "$f"; f=-ob; done`)
const REMOTE =
  rows(`git push ¦ git -c a=b push ¦ gh issue comment 1 -b x ¦ gh pr merge 1 ¦ curl -X POST https://example.com
curl -sd a https://example.com ¦ npm publish ¦ kubectl apply -f a ¦ sudo git push ¦ gh api graphql -f query='mutation{a}'`)
const NESTS = [
  (c) => `ls; ${c}`,
  (c) => `${c} && ls`,
  (c) => `ls | { ${c}; }`,
  (c) => `( ${c} )`,
  (c) => `echo "$( ${c} )"`,
  (c) => `cat <( ${c} )`,
  (c) => `v=$( ${c} )`,
  (c) => `echo \${u:-$( ${c} )}`,
  (c) => `if true; then ${c}; fi`,
  (c) => `case a in a) ${c};; esac`,
  (c) => `{ cat <<E${c.length}\n$( ${c} )\nE${c.length}\n}`,
  (c) => `bash -c '${c.replaceAll("'", "'\\''")}'`,
]

test.each(READS)('reads: %s', (c) => expect(classifyCommand(c)).toEqual({ access: 'read', remoteWrite: false }))
test.each(WRITES)('adds: %s', (c) => expect(classifyCommand(c).access).toBe('write'))
test.each(DESTROYS)('is destructive: %s', (c) => {
  expect(classifyCommand(c)).toMatchObject({ access: 'destructive', hint: expect.stringMatching(/^`.+` .+; .+\.$/) })
})

function nested(parts, holds) {
  const nests = fc.array(fc.constantFrom(...NESTS), { maxLength: 3 })
  const property = fc.property(fc.constantFrom(...READS), fc.constantFrom(...parts), nests, (read, part, wraps) => {
    const command = wraps.reduce((inner, wrap) => wrap(inner), `${read}; ${part}`)
    expect(holds(classifyCommand(command)), command).toBe(true)
  })
  fc.assert(property, { seed: 1, numRuns: 1500 })
}

test('a writing part never leaves a command read', () => nested([...WRITES, ...DESTROYS], (f) => f.access !== 'read'))
test('a remote write is found wherever it is nested', () => nested(REMOTE, (f) => f.remoteWrite))
test('reads stay reads when nested', () => nested(['pwd'], (f) => f.access === 'read'))

test('scratch folders take writes', () => {
  const options = { scratchDirs: ['/tmp/s'], cwd: '/p' }
  expect(classifyCommand('ls | tee /tmp/s/a > /tmp/s/b', options).access).toBe('read')
  for (const c of ['ls > /tmp/s/../a', 'ls > /tmp/sx', 'cd /tmp/s; ls > a', 'ln -s /p /tmp/s/a', 'ls > /tmp/s/$a']) {
    expect(classifyCommand(c, options).access, c).toBe('destructive')
  }
})

test("the operator's commands are matched by leading words", () => {
  const commands = { 'terraform plan': { access: 'read' }, ship: { access: 'write', remote: true } }
  expect(classifyCommand('terraform plan -no-color | head', { commands }).access).toBe('read')
  expect(classifyCommand('terraform apply', { commands }).access).toBe('destructive')
  expect(classifyCommand('env ship it', { commands })).toMatchObject({ access: 'write', remoteWrite: true })
})

test('bad and oversized input is refused', () => {
  const deep = `${'echo $('.repeat(5000)}ls${')'.repeat(5000)}`
  for (const c of ['echo "a', 'echo $(if)', deep, `${'env '.repeat(5000)}ls`, `echo ${'a'.repeat(MAX_LENGTH)}`]) {
    expect(classifyCommand(c).access, c.slice(0, 20)).toBe('destructive')
  }
})

// Each of these writes or runs a program in some shell, on some system, or has a flag that the table does not know.
const NOT_SHOWN = String.raw`
arch -arm64 rm -rf build
a=(1); declare a='($(touch made))'
xxd -r -ps in.hex victim
sh -c 'echo hi &>/dev/null touch made'
echo hi &>/dev/null touch made
[[ a > victim ]]
[[ a || touch ]]
true || [[ a && touch ]]
[[ a =~ b|touch ]]
i=1; (( i > 1 ))
echo $'a\'; touch made; echo \''
uniq a 10</dev/null
x='psvar[$(touch made)]'; echo $path[x]
x='psvar[$(touch made)]'; echo "$#path[x]"
x='*(e:touch made:)'; echo $~x
echo *(e/reboot/)
{ echo a } always { touch made; }
x=a/-ovictim; sort $x:t a
printf %d 'psvar[$(touch made)]'
printf '%s %*s' a 'psvar[$(touch made)]' b
[ -t 'psvar[$(touch made)]' ]
COLUMNS='psvar[$(touch made)]'
read -n PATH
git diff -L --output=victim
git stash list -- --output=victim
git log --some-new-flag
git cat-file --filters HEAD:a
kubectl -A events delete --all
kubectl get pods --kubeconfig a
podman --out=victim ps
gh pr view -w
npm view github:owner/repo#abc
npm view owner/repo
npm view a@github:owner/repo
grep --filter='*:touch made' a b
sort -k"$k" -t -ovictim
tree -Lo 1 victim
tar -tf a.tar --to-command=sh
python3 -m json.tool a victim
gofmt -l -w .
for f in a -ovictim; do sort $f; done`
test.each(NOT_SHOWN.trim().split('\n'))('is not shown to read: %s', (c) => {
  expect(classifyCommand(c).access).toBe('destructive')
})

test('remote writes are seen whatever flags they have', () => {
  for (const c of rows('aws s3 cp f s3://b/k --acl private ¦ docker build --push . ¦ helm del a ¦ vercel --prod')) {
    expect(classifyCommand(c).remoteWrite, c).toBe(true)
  }
})

test('everyday reading passes, but for the commands that are marked', () => {
  const lines = readFileSync(new URL('everyday-reads.txt', import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .slice(1)
  const marked = lines
    .map((line) => line.replace(/^! /, ''))
    .map((c) => (classifyCommand(c).access === 'read' ? c : `! ${c}`))
  expect(marked).toEqual(lines)
})

test('a relative path is not scratch where the host may run the command in another folder', () => {
  const options = { scratchDirs: ['/tmp/s'], cwd: '/tmp/s' }
  expect(classifyCommand('ls > a', options).access).toBe('read')
  expect(classifyCommand('ls > a', { ...options, cwdMayDiffer: true }).access).toBe('destructive')
  expect(classifyCommand('git -C /tmp/s/repo status', { ...options, cwd: '/p' }).access).toBe('destructive')
})

test('what would take the parser quadratic time is refused unparsed', () => {
  for (const piece of ['<<a ', '$((1+', '$(', '${a:-']) {
    expect(classifyCommand(`cat ${piece.repeat(20_000)}`).hint, piece).toMatch(/too complex/)
  }
})

test('a program that obeys its working folder is no read where that may be a scratch folder', () => {
  const root = mkdtempSync(join(tmpdir(), 'remit-shell-'))
  onTestFinished(() => rmSync(root, { recursive: true }))
  mkdirSync(`${root}/s`)
  symlinkSync('s', `${root}/link`)
  const accessOf = (c) => classifyCommand(c.replaceAll('§', root), { scratchDirs: [`${root}/s`], cwd: '/p' }).access
  const inScratch = rows(`
cd §/s && yarn --version ¦ cd §/s && pnpm ls ¦ cd §/s && gh pr status ¦ cd §/s && go version ¦ npm --prefix §/s view a
git -C §/link status ¦ git -C "$d" status ¦ cd §/s; cd /nowhere; git status ¦ if true; then cd §/s; fi; git status
{ cd "$d"; }; git status ¦ while true; do git status; cd §/s; done`)
  for (const c of inScratch) expect.soft(accessOf(c), c).toBe('destructive')
  const elsewhere = rows(`
yarn --version ¦ npm --prefix web ls ¦ git log > §/s/a; cd §/s; ls ¦ cd §/s; cd /p && git status ¦ cd sub; git status
cd §/s; git -C /p status`)
  for (const c of elsewhere) expect.soft(accessOf(c), c).toBe('read')
})

test('a command is left to confinement when it may write paths other than those that were found', () => {
  const isCertain = (c) => describeCommand(c, { cwd: '/p' }).changes.opaque === undefined
  const doubtful = rows(`
cp --parents a/b c ¦ cp -l a b ¦ rsync -a a b --log-file c ¦ git submodule update ¦ git stash branch a ¦ { cd "$d"; }; rm a`)
  const renames = "git apply <<'P'\n--- a/a\n+++ b/a\ndiff --git a/b b/c\nrename from b\nrename to c\nP"
  for (const c of [...doubtful, renames]) expect.soft(isCertain(c), c).toBe(false)
  for (const c of rows('cp -r a b ¦ mv -f a b ¦ ln -sf a b ¦ cd a; rm b')) expect.soft(isCertain(c), c).toBe(true)
})

test('a switch to another commit is held to path limits as a checkout is', () => {
  const of = (c) => describeCommand(c, { cwd: '/p' })
  for (const c of rows('git switch main ¦ git switch - ¦ git switch -c a main ¦ git checkout -b a main')) {
    expect.soft(of(c), c).toMatchObject({ access: 'write', changes: { opaque: { program: true } } })
  }
  for (const c of rows('git switch -c a ¦ git checkout -b a')) expect.soft(of(c).changes.opaque, c).toBeUndefined()
  for (const c of rows('git switch -f main ¦ git switch --discard-changes main')) {
    expect.soft(of(c).changes.writes, c).toEqual(of('git checkout -f main').changes.writes)
  }
})
