// Builds the last commit into release/: the npm tarball, the wheel, the chart, the image, its SBOM and their checksums.
// It publishes nothing. Usage: npm run release [-- --engine podman] [-- -- more arguments for the image's build]
import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { parse } from 'yaml'
import { uv } from './python.ts'
import { ROOT, requireTool } from './tools.ts'

const { values, positionals } = parseArgs({
  options: { engine: { type: 'string', default: 'docker' } },
  allowPositionals: true,
})
const out = join(ROOT, 'release')
const source = mkdtempSync(join(tmpdir(), 'remit-release-'))
const read = (path: string): string => readFileSync(join(source, path), 'utf8')

function run(program: string, ...args: string[]): void {
  const env = { ...process.env, SYFT_CHECK_FOR_APP_UPDATE: 'false' }
  execFileSync(program, args, { cwd: source, stdio: 'inherit', env })
}

function commonVersion(): string {
  const { version } = JSON.parse(read('package.json'))
  const chart = parse(read('helm/remit/Chart.yaml'))
  const wheel = /^version = "(.*)"/m.exec(read('sdks/python/pyproject.toml'))?.[1]
  if ([chart.version, chart.appVersion, wheel].every((it) => it === version)) return version
  throw new Error(`Chart.yaml and pyproject.toml must have the version of package.json, ${version}.`)
}

try {
  run('git', '-C', ROOT, 'archive', '--output', join(source, 'source.tar'), 'HEAD')
  run('tar', '-xf', 'source.tar')
  const version = commonVersion()
  const image = join(out, `remit-image-${version}.tar`)
  rmSync(out, { recursive: true, force: true })
  mkdirSync(out)

  run(values.engine, 'build', '--tag', `remit:${version}`, ...positionals, '.')
  run(values.engine, 'save', '--output', image, `remit:${version}`)
  run(requireTool('syft'), 'scan', `docker-archive:${image}`, '-o', `spdx-json=${image.replace(/tar$/, 'spdx.json')}`)
  run(requireTool('helm'), 'package', 'helm/remit', '--destination', out)
  run(uv(), 'build', '--wheel', '--no-create-gitignore', '--out-dir', out, 'sdks/python')
  symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'))
  run('npm', 'pack', '--silent', '--pack-destination', out)

  const sums = readdirSync(out).map((name) => `${hash('sha256', readFileSync(join(out, name)))}  ${name}\n`)
  writeFileSync(join(out, 'SHA256SUMS'), sums.join(''))
  console.log(sums.join(''))
} finally {
  rmSync(source, { recursive: true, force: true })
}
