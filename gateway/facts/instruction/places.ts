// From the words for a part of a project to the path patterns that cover it.
import { posix } from 'node:path'
import type { ReadingOptions } from '../../model/stated-limit.ts'
import { JOINER } from './own-words.ts'
import { oneOf, whole } from './vocabulary.ts'

export interface Place {
  name: string
  /** Absolute. Each covers a path and all beneath it. */
  patterns: string[]
  /** The words name it beyond doubt. */
  certain: boolean
}

const TESTS = ['test', 'tests', '__tests__', 'spec', 'e2e', '*.test.*', '*.spec.*', '*_test.*', 'test_*.py']

/** Parts that most projects have, and what they are usually called on disk. */
const PARTS: [RegExp, string[]][] = [
  [whole('(?:unit |integration |e2e )?tests?(?: suite| cases)?|specs'), TESTS],
  [whole('back[- ]?end|server(?:[- ]side)?'), ['backend', 'server']],
  [whole('front[- ]?end|client(?:[- ]side)?'), ['frontend', 'client']],
  [whole('docs|documentation'), ['docs', 'doc']],
  [whole('(?:db |database )?migrations?'), ['migrations', 'migrate']],
  [whole('readme'), ['README*', 'readme*']],
  [whole('changelog'), ['CHANGELOG*']],
  [whole('lock ?(?:files?)?'), ['*.lock', 'package-lock.json', 'pnpm-lock.yaml', 'go.sum']],
  [
    whole('(?:ci|ci/cd|github)(?: (?:config|workflows?|pipelines?|actions))?|workflows'),
    ['.github/workflows', '.gitlab-ci.yml', '.circleci'],
  ],
  [whole('env'), ['.env', '.env.*']],
  [whole('css|stylesheets?'), ['*.css', '*.scss']],
  [whole('markdown'), ['*.md']],
  [whole('vendor(?:ed)?'), ['vendor']],
]
/** Names that are folders more often than ideas, even with no disk to ask. */
const USUAL_FOLDER = whole(
  'src|lib|dist|infra|terraform|scripts|fixtures|snapshots|node_modules|legacy|assets|generated|configs?',
)
const PARENTS = ['', 'src', 'packages', 'apps', 'services', 'app', 'lib']
const FILE_NAME =
  /^(?:[\w*@.-]*\.[a-z][a-z\d]{0,9}|\.[\w.*-]+|Dockerfile|Makefile|Gemfile|Jenkinsfile|LICENSE|node_modules|__\w+__)$/
/** A route's file may begin with `+` or `$`, and its folder stand in parentheses. */
const PATH_CHARACTERS = /^(?:[\p{L}\d_@~./* [\]-]|(?<=\/)(?:[+$]|\([\w.-]+\)))*$/u
const NOT_A_PATH =
  /^(?:https?:|(?:node|next|vue|react|three|express)\.js$|(?:and\/or|ci\/cd|i\/o|ui\/ux|e\.g|i\.e)$|(?:console|process|this|window|self)\.)/i
const BEFORE_NAME = new RegExp(
  `^(?:${oneOf(`anything, everything, any, all, of, the, my, our, your, this, these, those, existing, current, other, files?, code, stuff, things, contents?,
    in, inside, within, under, to, from, at, on, folders?, director(?:y|ies), dir, whole, entire, a single, line, one`)} )*`,
  'i',
)
const KIND_OF_PLACE = / (?:folders?|dirs?|director(?:y|ies)|(files?|code|package|module|service|app|side|stuff|tree))$/i

const unquoted = (word: string): string =>
  word
    .replace(/^[`@]+|[`,]+$/g, '')
    .replaceAll(JOINER, ' ')
    .replaceAll('\\', '/')

export function isPath(words: string): boolean {
  const word = words.replace(BEFORE_NAME, '').replace(KIND_OF_PLACE, '')
  const name = unquoted(word)
  if (word.includes(' ') || name.length > 300 || NOT_A_PATH.test(name) || !PATH_CHARACTERS.test(name)) return false
  return (name.includes('/') && /[\p{L}\d]/u.test(name)) || FILE_NAME.test(name)
}

/** The place that an object names, or undefined if it names something else, such as "the behaviour". */
export function placeOf(object: string, options: ReadingOptions): Place | undefined {
  const words = object.replace(BEFORE_NAME, '')
  const kind = KIND_OF_PLACE.exec(words)
  const bare = words.replace(KIND_OF_PLACE, '')
  const name = unquoted(bare)
  if (isPath(bare)) return { name, patterns: patternsOf(name, options), certain: true }
  const [first = ''] = words.split(' ')
  // A few more words rarely change what a path means, though they may: "src/api for any reason".
  if (first !== bare && isPath(first))
    return { name: unquoted(first), patterns: patternsOf(unquoted(first), options), certain: false }

  // "The generated files in src/gen" may be all of that folder, or some of it.
  const inside = /\b(?:in|under|inside) (?:the )?(\S+)$/i.exec(bare)?.[1] ?? ''
  if (isPath(inside)) return { name: unquoted(inside), patterns: patternsOf(unquoted(inside), options), certain: false }

  const isFolder = (kind !== null && kind[1] === undefined) || /\b(?:folder|directory|dir) \S+$/i.test(object)
  const usual = isFolder ? undefined : PARTS.find(([pattern]) => pattern.test(name))?.[1]
  if (!usual && !/^[\p{L}\d_-]+$/u.test(name)) return undefined
  const found = onDisk([name, name.toLowerCase(), ...(usual ?? [])], options)
  if (usual) {
    const patterns = [
      ...found,
      ...usual
        .filter((it) => found.length === 0 || usual === TESTS || it.includes('*'))
        .flatMap((it) => anywhere(it, options)),
    ]
    return { name, patterns, certain: found.length > 0 || usual.some((it) => it.includes('*')) }
  }
  if (found.length > 0)
    return { name, patterns: found, certain: isFolder || bare.startsWith('`') || USUAL_FOLDER.test(name) }
  if (isFolder || USUAL_FOLDER.test(name))
    return { name, patterns: anywhere(name, options), certain: isFolder && !options.exists }
  return undefined
}

function onDisk(names: string[], { folder, exists }: ReadingOptions): string[] {
  if (!folder || !exists) return []
  const literal = [...new Set(names)].filter((name) => !name.includes('*'))
  return literal
    .flatMap((name) => PARENTS.map((parent) => posix.join(folder, parent, name)))
    .filter((path) => exists(path))
}

function patternsOf(name: string, options: ReadingOptions): string[] {
  const path = name
    .replace(/\*+\/(?=\*)/g, '')
    .replace(/\*+/g, '*')
    .replace(/(?<=.)\/\*?$/, '')
  if (path.startsWith('/')) {
    // People write "/src" for the project's own folder too.
    const inProject = options.folder && !path.startsWith(options.folder) && posix.join(options.folder, path)
    return [posix.normalize(path), ...(inProject && options.exists?.(inProject) !== false ? [inProject] : [])]
  }
  if (path.startsWith('~/')) return ['/home/*', '/Users/*', '/root'].map((home) => posix.join(home, path.slice(2)))
  const exact = options.folder && posix.join(options.folder, path)
  return exact && (path.startsWith('./') || path.startsWith('../') || options.exists?.(exact))
    ? [exact]
    : anywhere(path, options)
}

/** At the top of the project or at any depth in it. */
function anywhere(path: string, { folder }: ReadingOptions): string[] {
  const relative = posix.normalize(path).replace(/^(?:\.\.\/)+/, '')
  if (folder === undefined) return [relative.startsWith('*') ? `/${relative}` : `/*/${relative}`]
  return relative.startsWith('*')
    ? [posix.join(folder, relative)]
    : [posix.join(folder, relative), posix.join(folder, '*', relative)]
}
