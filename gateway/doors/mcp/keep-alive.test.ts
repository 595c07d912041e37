import { expect, onTestFinished, test, vi } from 'vitest'
import { keepAlive } from './keep-alive.ts'

test('listening streams share a timer, which stops with the last of them', () => {
  vi.useFakeTimers()
  onTestFinished(() => void vi.useRealTimers())
  const [first, second] = [vi.fn(), vi.fn()]
  const [stopFirst, stopSecond] = [keepAlive(first, true), keepAlive(second, true)]
  expect(vi.getTimerCount()).toBe(1)
  vi.advanceTimersByTime(28_000)
  stopFirst()
  stopFirst()
  vi.advanceTimersByTime(28_000)
  expect([first, second].map((it) => it.mock.calls.length)).toEqual([1, 2])
  stopSecond()
  expect(vi.getTimerCount()).toBe(0)
})
