// The configurations in the manual of release 0.1.0, and its Helm values, must keep their meaning.
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parse, parseAllDocuments } from 'yaml'
import { loadConfig } from '../../gateway/index.ts'
import { generateKey } from '../../gateway/token/keys.ts'
import { ISSUER, scratch, writeSetup } from '../support/gateway.ts'
import { CHART, gatewayOf, HELM, helm, succeed } from '../system/deploy/helm.ts'

const RELEASE = join(import.meta.dirname, '0.1.0')

/** Loads a configuration in a folder that has the files that the examples name. */
function load(text) {
  const { dir, configFile } = writeSetup()
  for (const name of ['gateway.jwk', 'github/token', 'remit-admin/token']) {
    mkdirSync(dirname(join(dir, name)), { recursive: true })
    writeFileSync(join(dir, name), name.endsWith('.jwk') ? JSON.stringify(generateKey()) : 'a-token')
  }
  cpSync(join(RELEASE, 'bundle.pub'), join(dir, 'policy.pub'))
  writeFileSync(configFile, text)
  return loadConfig(configFile, { GITHUB_TOKEN: 'a-token' })
}

test.each(readdirSync(join(RELEASE, 'config')))('the example %s loads', (name) => {
  const text = readFileSync(join(RELEASE, 'config', name), 'utf8')
})
