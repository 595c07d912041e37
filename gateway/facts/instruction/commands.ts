// From the words after "don't run" to the leading words of shell commands.
import { JOINER } from './own-words.ts'
import { isPath } from './places.ts'
import { opening, PROGRAM, whole } from './vocabulary.ts'

export interface Commands {
  name: string
  commands: string[]
  /** The user named the command. Otherwise these are the usual ones for the job, and the project may have others. */
  named: boolean
}

const scripts = (...names: string[]): string[] =>
  names.flatMap((name) => [
    `npm run ${name}`,
    `pnpm ${name}`,
    `pnpm run ${name}`,
    `yarn ${name}`,
    `bun run ${name}`,
    `make ${name}`,
  ])

const JOBS: [RegExp, string[]][] = [
  [
    whole('(?:db |database )?migrations?|migrate'),
    [
      ...scripts('migrate', 'db:migrate'),
      'prisma migrate',
      'npx prisma migrate',
      'alembic upgrade',
      'python manage.py migrate',
      'rails db:migrate',
      'php artisan migrate',
      'knex migrate:latest',
      'flyway migrate',
    ],
  ],
  [
    whole('(?:unit )?tests?|test suite'),
    [
      ...scripts('test'),
      'npm test',
      'pytest',
      'python -m pytest',
      'jest',
      'npx jest',
      'vitest',
      'npx vitest',
      'go test',
      'cargo test',
      'mvn test',
      'rspec',
    ],
  ],
  [
    whole('(?:e2e|end-to-end)(?: tests?| suite)?'),
    [...scripts('e2e', 'test:e2e'), 'npx playwright test', 'playwright test', 'npx cypress run'],
  ],
  [whole('builds?'), [...scripts('build'), 'cargo build', 'go build', 'docker build']],
  [
    whole('(?:dev |development )?servers?|app'),
    [...scripts('dev', 'start'), 'npm start', 'python manage.py runserver', 'rails server'],
  ],
  [whole('lint(?:er|ing)?'), [...scripts('lint'), 'eslint', 'npx eslint', 'ruff check']],
  [whole('formatter'), [...scripts('format'), 'prettier', 'npx prettier', 'black', 'ruff format']],
  [whole('seeds?|seed script|seeder'), [...scripts('seed', 'db:seed'), 'rails db:seed', 'npx prisma db seed']],
  [whole('deploy(?:ment)?(?: script)?'), [...scripts('deploy'), './deploy.sh', 'deploy.sh']],
]

const FORCED_PUSHES = ['git push --force', 'git push -f', 'git push --force-with-lease']

/** Verbs that are commands themselves. */
export const COMMAND_VERBS: [RegExp, string[]][] = [
  [/^force/i, FORCED_PUSHES],
  [/^rebas/i, ['git rebase']],
  [/^amend/i, ['git commit --amend']],
  [/^stash/i, ['git stash']],
  [/^stag|^git add/i, ['git add']],
  [/^sudo/i, ['sudo']],
]

const STARTS_WITH_PROGRAM = opening(PROGRAM)
const PROSE = / (?:commands?|on|in|against|for|to|with|at|or|from|here|there|as|it|the|this|that|you)(?: .*)?$/i

export function commandsOf(object: string, said: string): Commands | undefined {
  const words = object.replace(/^(?:(?:the|any|all|a|my|our|of|full|whole|entire|command) )+/i, '')
  const uses = /^(?:us|call)/i.test(said)
  const quoted = /^`([^`…]+)`/.exec(words)?.[1]?.replaceAll(JOINER, ' ')
  // "Don't use `any`" is about code, so after "use" only a known program counts.
  const narrowed = / (?:on|in|against|for|to|with|between) /i.test(words)
  if (quoted) return uses && !STARTS_WITH_PROGRAM.test(quoted) ? undefined : named(quoted, !narrowed)
  const command = words.replace(PROSE, '')
  if (STARTS_WITH_PROGRAM.test(command) && !(uses && /^(?:python|node|go|php|make|black)/i.test(command)))
    return named(
      command.replace(/^\w+/, (program) => program.toLowerCase()),
      !narrowed && !uses,
    )
  if (uses) return undefined
  if (isPath(command)) return named(command.replace(/ .*/, ''), true)
  const commands = JOBS.find(([pattern]) => pattern.test(command))?.[1]
  return commands && { name: `the ${command}`, commands, named: false }
}

function named(command: string, certain: boolean): Commands {
  if (/^git push (?:-f|--force)$/.test(command))
    return { name: command, commands: FORCED_PUSHES.slice(0, 2), named: certain }
  const script = /^(?:\.\/)?(\S+\.(sh|py|js))$/.exec(command)
  const runners = { sh: ['bash', 'sh'], py: ['python', 'python3'], js: ['node'] }[script?.[2] ?? '']
  const forms =
    runners &&
    [script?.[1] ?? '', `./${script?.[1]}`].flatMap((path) => [path, ...runners.map((it) => `${it} ${path}`)])
  return { name: command, commands: forms ?? [command], named: certain }
}
