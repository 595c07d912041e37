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
