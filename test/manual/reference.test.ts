import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { configSchema } from '../../gateway/config/schema.ts'
import { grantSchema } from '../../gateway/model/grant.ts'
import { FIRM_RULES, POLICY_RULES } from '../../gateway/model/rules.ts'
import { STARTUP_KEYS } from '../../gateway/runtime/startup-keys.ts'

const page = (name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8')
const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code)

/** The paths of the keys that hold a value, with `[]` for a list's items and `*` for a name of the operator's choosing. */
function keysOf({ def }, path = '') {
  // A grant is the same here as in a token, so its fields are on that page.
  if (/\.(self_)?grant$/.test(path)) return []
  if (def.type === 'object')
    return Object.entries(def.shape).flatMap(([key, value]) => {
      const own = path ? `${path}.${key}` : key
      const below = keysOf(value, own)
      return below.length > 0 ? below : own
    })
  if (def.type === 'array') return keysOf(def.element, `${path}[]`)
  if (def.type === 'record') return keysOf(def.valueType, `${path}.*`)
  return [def.in, def.out, def.innerType, ...(def.options ?? [])].flatMap((it) => (it ? keysOf(it, path) : []))
}

/** A table's first column names keys, under each of the paths that its heading names. */
function documentedKeys(text) {
  return text.match(/^\| (key|.*under `).*\n(\|.*\n)+/gm).flatMap((table) => {
    const [parents, , ...rows] = table
      .trim()
      .split('\n')
      .map((row) => codeIn(row.split('|')[1]))
    const paths = rows.flat().flatMap((key) => (parents.length > 0 ? parents.map((it) => `${it}.${key}`) : key))
    return paths.map((it) => it.replace(/<\w+>/g, '*'))
  })
}

test('the configuration reference has each key of the schema once, and no other', () => {
  expect(documentedKeys(page('configuration')).sort()).toEqual(keysOf(configSchema('/')).sort())
})

test('it names the keys that need a restart', () => {
  const [paragraph] = /These keys need a restart:.*?\n\n/s.exec(page('configuration'))
  expect(codeIn(paragraph).sort()).toEqual(STARTUP_KEYS.toSorted())
})

test("the page on tokens has each of a grant's fields", () => {
  expect(codeIn(page('tokens').replace(/```.*?```/gs, ''))).toEqual(
    expect.arrayContaining(Object.keys(grantSchema.shape)),
  )
})

test('troubleshooting has each rule', () => {
  const named = codeIn(page('troubleshooting').replace(/```.*?```/gs, ''))
  expect([...POLICY_RULES, ...FIRM_RULES].filter((rule) => !named.includes(rule))).toEqual([])
})
