import { expect, test } from 'vitest'
import { showInvisible } from './invisible.ts'

test('zero-width, tag and direction characters are written out, and JSON keeps its value', () => {
  const text = 'a\u200bb\u200d\u{e0041}\ufe0f\u202e\u3164 é\t😀'
  expect(showInvisible(text)).toBe('a\\u200bb\\u200d\\udb40\\udc41\\ufe0f\\u202e\\u3164 é\t😀')
  expect(JSON.parse(showInvisible(JSON.stringify(text)))).toBe(text)
})
