import { existsSync, readFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import { expect, test } from 'vitest'
import { ROOT } from '../../build/tools.ts'
import { run } from '../support/cli.ts'

const proseOf = (file) => readFileSync(join(ROOT, file), 'utf8').replace(/^ *```.*?^ *```/gms, '')

/** The anchors that GitHub and npm give to a page's headings. */
function anchorsOf(file) {
  const headings = [...proseOf(file).matchAll(/^#+ (.*)/gm)]
  return headings.map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )
}

test('each relative link in the package leads to a file and a heading in the package', async () => {
  const { files: patterns } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  // `npm pack` would build again under the other tests. These patterns mean the same to git, and npm adds the other three.
  const specs = [...patterns, 'README.md', 'LICENSE', 'package.json']
  const { stdout } = await run('git', ['ls-files', '-co', '--exclude-standard', '--', ...specs], { cwd: ROOT })
  const packed = stdout.split('\n').filter((it) => it && existsSync(join(ROOT, it)))
  const links = packed
    .filter((file) => file.endsWith('.md'))
    .flatMap((file) => [...proseOf(file).matchAll(/]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => [file, link]))
  const broken = links.filter(([file, link]) => {
    const [path, anchor] = link.split('#')
    const target = path ? posix.join(posix.dirname(file), path).replace(/\/$/, '') : file
    if (!packed.some((it) => it === target || it.startsWith(`${target}/`))) return true
    return anchor && !anchorsOf(target).includes(anchor)
  })
  expect(broken).toEqual([])
  expect(links.length).toBeGreaterThan(200)

  const index = readFileSync(join(ROOT, 'README.md'), 'utf8')
  expect(packed.filter((file) => /^docs\/.*\.md$/.test(file) && !index.includes(`(${file}`))).toEqual([])
})
