import { expect, test } from 'vitest'
import { readPatch } from './patch.ts'

const pathsOf = (lines) => readPatch(`*** Begin Patch\n${lines}\n*** End Patch`).writes.map(({ path }) => path)

test.each(['\r', '\u2028', '\u2029'])('%j ends no line of a patch', (mark) => {
  expect(pathsOf(`*** Add File: src/a${mark}/../../tests/b\n+x`)).toEqual([`src/a${mark}/../../tests/b`])
  expect(pathsOf(`*** Add File: a\n+x${mark}*** Delete File: b`)).toEqual(['a'])
})

test.each(['\r', '\f', '\x85', '\xa0', '\u3000'])('%j around a header hides nothing', (space) => {
  expect(pathsOf(`*** Add File: a\n+x\n${space}*** Delete File: b${space}`)).toEqual(['a', 'b'])
})

test('space that Codex keeps is part of the path', () => {
  expect(pathsOf('*** Add File:  src/a')).toEqual(['src/a', ' src/a'])
  expect(pathsOf('*** Update File: a\r\n*** Move to: b \r')).toEqual(['a', 'b', 'b '])
})
