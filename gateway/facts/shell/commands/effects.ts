// Which commands commit, push, install, delete or publish. This table only ever adds effects, so unlike the tables of
// reads it matches loosely: whatever flags stand between the words.
import type { Effect } from '../../../model/grant.ts'
import { hasFlag, leadsWith, programName } from '../../leading-words.ts'
import { is, list } from '../arg.ts'
import type { Call } from '../call.ts'

/** Commands stand between commas, and `a|b` offers a choice of word. A flag may stand anywhere in the command. */
const LOCAL: Partial<Record<Effect, string>> = {
  commit: `git commit|commit-tree|merge|cherry-pick|revert|rebase|am|filter-branch|filter-repo|ci|cz,
    git subtree add|merge|pull, hg|jj|sl commit|ci, gt create|modify, cz commit|bump, standard-version,
    npm|pnpm version major|minor|patch|premajor|preminor|prepatch|prerelease, yarn version --major|--minor|--patch`,
  install: `npm install|i|in|ins|inst|isntall|add|ci|clean-install|install-test|it|update|up|upgrade|link, npm audit fix,
    pnpm|yarn|bun install|i|add|a|ci|update|up|upgrade|dlx, yarn global add, yarn workspaces focus, deno add|install,
    npx|bunx -y|--yes|-p|--package, pip|pipx install|inject|upgrade, uv add|sync, uv pip|tool|python install|sync,
    uv run --with, poetry|pdm|pipenv|rye|pixi add|install|update|sync, conda|mamba|micromamba install|create|update,
    cargo add|install|binstall|update, go get|install, gem install|update, bundle|bundler install|add|update,
    composer require|install|update, dotnet add|restore, dotnet tool|workload install, nuget install,
    apt|apt-get|aptitude|dnf|yum|zypper|brew|port|snap|flatpak|choco|winget|scoop install|reinstall|upgrade,
    apk add|upgrade, pacman|yay -S|-U, dpkg|rpm -i|--install, nix-env -i, nix profile install, pod install|update,
    rustup|mise|asdf|nvm|pyenv|rbenv|sdk|cabal|stack|opam|luarocks|vcpkg|conan install, rustup component|target add,
    dart|flutter pub add|get, mix deps.get, cpan|cpanm, gh extension install, helm plugin install, playwright install,
    pnpx, npm exec|x -y|--yes, npm|pnpm|yarn|bun create, expo|volta|fnm install, ng|shadcn|astro add, go mod download,
    conda|mamba|micromamba env create|update, pip-sync, setup.py install|develop, install-module|install-package`,
  delete: `git rm|clean|prune, git branch|tag -d|-D|--delete, git stash drop|clear, git worktree|remote remove|rm|prune,
    git update-ref -d, git reflog expire|delete, hg|svn rm|remove|delete|purge, rsync --delete|--delete-after|--delete-before,
    rsync --delete-during|--delete-excluded|--del|--remove-source-files, tar --remove-files|--delete,
    docker|podman rm|rmi, docker|podman container|image|volume|network|system|builder|compose rm|remove|prune,
    docker|podman compose down -v|--volumes, dropdb|dropuser, gio trash|remove`,
}

/** These also show that a command changes something on another machine. Each key lists the effects. */
const REMOTE: Record<string, string> = {
  push: `git push|send-pack|http-push, git lfs|subtree push, git svn dcommit, hg|sl push, jj git push, gt submit,
    gh repo sync, gh repo create --push|--source, gh issue develop, gt ss, glab mr create --push, hub pull-request -p|--push`,
  'push delete': 'git push -d|--delete|--prune|--mirror, gh pr close|merge -d|--delete-branch',
  'commit push': 'svn commit|ci, gh pr update-branch',
  'commit push publish': 'gh pr merge|revert, glab mr merge|accept|rebase, gh-pages, mkdocs gh-deploy',
  'push publish': `docker|podman|buildah|nerdctl|oras|crane|helm push, docker|podman image|manifest|compose push,
    docker|podman|nerdctl build|buildx|builder|image|compose|bake --push, docker buildx imagetools create`,
  publish: `git send-email, npm|pnpm|yarn|bun|lerna|changeset|cargo|uv|poetry|pdm|hatch|flit|deno|jsr|vsce|ovsx publish,
    yarn npm publish, twine upload, gem|nuget push, dotnet nuget push, dart|flutter pub publish, mix hex.publish,
    mvn|mvnw deploy, mvn|mvnw clean|package|verify|install deploy, gradle|gradlew publish, semantic-release|release-it, goreleaser release,
    helm install|upgrade|rollback, helmfile apply|sync, terraform|tofu|terragrunt apply|import, pulumi up|update,
    kubectl|oc apply|create|replace|patch|scale|set|edit|expose|run, kubectl|oc rollout restart|undo,
    vercel|vc --prod|--target|--yes|-y, vercel|vc deploy|promote|rollback|redeploy|alias, netlify|ntl|wrangler|fly|flyctl|firebase deploy|publish,
    serverless|sls|cdk|sam|sst|kamal|cap|eb|skaffold deploy, wrangler pages|versions deploy, wrangler secret put,
    railway|azd up|deploy, argocd app sync|create|rollback, eas submit|update, supabase db|functions push|deploy,
    rclone copy|copyto|sync|move, skopeo|crane copy, sendmail|mail|mailx|mutt|msmtp, hub pull-request,
    hub issue|release create, maturin publish|upload, pod trunk push, docker stack deploy, az webapp up|deploy`,
  delete: `kubectl|oc delete, helm uninstall|delete|del|un, terraform|tofu|terragrunt|pulumi|cdk|helmfile destroy,
    terraform|tofu apply -destroy, terraform|tofu state rm, pulumi down, npm|pnpm unpublish, cargo|gem yank,
    gh|glab issue|mr|repo|release|gist|label|run|secret|variable|cache|ssh-key|gpg-key|codespace|project delete|remove,
    gh release delete-asset, gh project item-delete|field-delete, gh repo deploy-key|autolink delete,
    vercel|vc remove|rm, serverless|sls|sst remove, wrangler|sam delete, fly|flyctl destroy, fly|flyctl apps|machine|volumes destroy,
    rclone delete|deletefile|purge`,
}

interface Entry {
  operands: string[][]
  flags: string[]
}

/** Adds a table's commands to `entries`, by program, each with the members of `more`. */
export function readTable<More>(
  table: string,
  more?: More,
  entries = new Map<string, (Entry & More)[]>(),
): Map<string, (Entry & More)[]> {
  for (const command of table.split(',')) {
    const [programs = [], ...words] = list(command).map((word) => word.split('|'))
    const flags = words.find(([first]) => first?.startsWith('-')) ?? []
    const entry = Object.assign({ operands: words.filter((word) => word !== flags), flags }, more)
    for (const program of programs) entries.set(program, [...(entries.get(program) ?? []), entry])
  }
  return entries
}

const ENTRIES = new Map<string, (Entry & { effects: Effect[]; remote: boolean })[]>()
for (const [table, remote] of [[LOCAL, false] as const, [REMOTE, true] as const]) {
  for (const [effects, commands] of Object.entries(table)) {
    readTable(commands, { effects: list(effects) as Effect[], remote }, ENTRIES)
  }
}

export function hasEffects(program: string): boolean {
  return ENTRIES.has(programName(program))
}

export function noteEffects(call: Call): void {
  const name = programName(call.name).toLowerCase()
  const args = name === 'yarn' && is(call.args[0], 'workspace', '--cwd') ? call.args.slice(2) : call.args
  // A bare `yarn` or `bundle` installs, and a bare `vercel` deploys.
  if (args.every(({ text }) => /^--(?!version|help)/.test(text))) {
    if (name === 'yarn' || name === 'bundle') call.effect('install')
    if (name === 'vercel') call.changes('destructive', 'remote')
  }
  if (args.length === 1 && is(args[0], '--version')) return
  for (const { effects, remote, operands, flags } of ENTRIES.get(name) ?? []) {
    if (!leadsWith(args, operands) || (flags.length > 0 && !flags.some((flag) => hasFlag(args, flag)))) continue
    if (effects[0] === 'commit' && hasFlag(args, '--no-git-tag-version')) continue
    call.effect(...effects)
    call.changes(effects.includes('delete') ? 'destructive' : 'write', remote ? 'remote' : 'local')
  }
}
