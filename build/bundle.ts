// Joins the `remit` command and the libraries that every gateway loads into one file, which starts in far less time and
// memory than some 500 modules do. Programs that import the package, and worker threads, use the modules in dist/.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { build, type Plugin } from 'esbuild'
import { ROOT } from './tools.ts'

const DIST = join(ROOT, 'dist')
const BUNDLE = join(DIST, 'cli/bundle.cjs')
/**
 * Every other package is required from node_modules, when a feature first needs it. An ES module whose default export we
 * import belongs here, because `require` would give its namespace instead.
 */
const BUNDLED =
  /^(@hono\/node-server|@open-policy-agent\/opa-wasm|commander|eventsource-parser|hono|jose|lru-cache|prom-client|string-width|unbash|undici\/lib|yaml|zod)(\/|$)/

/** What libraries import for features that Remit never uses: form bodies and opa-wasm's own built-ins. */
const UNUSED = /undici\/lib\/web\/fetch\/body\.js$|opa-wasm\/src\/builtins\/index\.js$/

const ownModules: Plugin = {
  name: 'own-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, importer }) =>
      importer.startsWith(DIST) && !BUNDLED.test(path) ? { external: true } : undefined,
    )
    bundler.onLoad({ filter: UNUSED }, () => ({ contents: 'module.exports = {}' }))
    // A module finds its neighbours from where it lies in dist/, and a library that it requires by name is bundled too.
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (!path.startsWith(DIST)) return undefined
      const url = `new URL(${JSON.stringify(relative(dirname(BUNDLE), path))}, BUNDLE_URL).href`
      const source = readFileSync(path, 'utf8').replace(
        /(?:createRequire\(import\.meta\.url\)|\bload)(?=\('[@a-z])/g,
        'require',
      )
      // Only a namespace import lets esbuild leave out zod's messages in forty languages.
      const lean = source.replace("import { z } from 'zod'", "import * as z from 'zod'")
      return { contents: lean.replaceAll('import.meta.url', url) }
    })
  },
}

export async function bundleCommand(): Promise<void> {
  const { metafile } = await build({
    entryPoints: [join(DIST, 'cli/main.js')],
    outfile: BUNDLE,
    absWorkingDir: ROOT,
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    legalComments: 'none',
    banner: { js: `"use strict";const BUNDLE_URL=require("node:url").pathToFileURL(__filename);` },
    plugins: [ownModules],
    metafile: true,
    logLevel: 'warning',
  })
  // esbuild leaves patterns as they are, and one character past Latin-1 makes V8 keep the whole source at twice the size.
  const escaped = (it: string): string => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`
  writeFileSync(BUNDLE, readFileSync(BUNDLE, 'utf8').replace(/[\u0100-\uffff]/g, escaped))
  const packages = Object.keys(metafile.inputs).flatMap((it) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(it)?.[0] ?? [])
  writeFileSync(`${BUNDLE}.LICENSES.txt`, [...new Set(packages)].sort().map(licenceOf).join('\n\n'))
}

function licenceOf(folder: string): string {
  const read = (name: string): string => readFileSync(join(ROOT, folder, name), 'utf8')
  const { name, version, license } = JSON.parse(read('package.json'))
  const files = readdirSync(join(ROOT, folder)).filter((it) => /^(licen[cs]e|notice)/i.test(it))
  return [`== ${name} ${version} (${license})`, ...files.map(read)].join('\n')
}
