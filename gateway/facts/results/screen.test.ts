import { expect, test } from 'vitest'
import { screenMessage } from './screen.ts'

const SECRET = 'q8Zr2LmX9vTb4KpW7nYc'

function screened(structuredContent, text) {
  const result = { content: [{ type: 'text', text }], structuredContent }
  return JSON.parse(screenMessage(JSON.stringify({ result }), { redact: ['secret', 'ssn'], literals: [] }).text).result
}

test.each([{ secrets: { db: SECRET }, by: 'Zoë' }, { passwords: [SECRET] }, { ssn: 536904399 }])(
  'the text that repeats %j loses the same values, and stays JSON',
  (value) => {
    const result = screened(value, JSON.stringify(value, null, 2).replace('ë', '\\u00eb'))
    expect(result.structuredContent).not.toEqual(value)
    expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent)
  },
)

test('other text is left as it was written', () => {
  expect(screened({ token: SECRET }, 'Done.').content[0].text).toBe('Done.')
  expect(screened({ token: SECRET }, `{ "token": "${SECRET}" }`).content[0].text).toBe('{ "token": "[masked:secret]" }')
})

test('a blob that is text is redacted in structured content too, and in the text that repeats that', () => {
  const blob = (text) => Buffer.from(text).toString('base64')
  const file = (secret) => ({
    content: [{ type: 'resource', resource: { uri: 'a:b', blob: blob(`token=${secret}`) } }],
  })
  const result = screened(file(SECRET), JSON.stringify(file(SECRET)))
  expect(result.structuredContent).toEqual(file('[masked:secret]'))
  expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent)
})

test('structured content is binary only where it repeats an image, whatever its keys are', () => {
  const data = `AAAA/${['AKIA', 'Q3ZT7XK2M5WRB4LN'].join('')}/AAAAAA`
  const image = { type: 'image', data, mimeType: 'image/png' }
  const screen = (result) => screenMessage(JSON.stringify({ result }), { redact: ['secret'], literals: [] })
  expect(screen({ structuredContent: { content: [image] }, content: [image] })).toEqual({ findings: [] })
  for (const structuredContent of [image, { blob: data }, { requestState: data }])
    expect(screen({ structuredContent, content: [] }).text).toContain('[masked:secret]')
})
