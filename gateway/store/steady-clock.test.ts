import { expect, test } from 'vitest'
import { SteadyClock } from './steady-clock.ts'

const HOUR = 3_600_000

test('a jump forward is believed only after a day of running, over any number of restarts', () => {
  let [now, uptime, state] = [1000 * HOUR, 0, { time: 0 }]
  const runFor = (hours) => {
    const steady = new SteadyClock(
      state,
      () => now,
      () => uptime,
    )
    steady.read()
    now += hours * HOUR
    uptime += hours * HOUR
    state = steady.read()
    return state.time / HOUR
  }
  expect([runFor(12), runFor(11)]).toEqual([12, 23])
  // A second jump, just before the first is believed, has a day of its own to wait.
  now += 1000 * HOUR
  expect([runFor(1), runFor(23), runFor(1)]).toEqual([1024, 1047, 2048])
  now = 5 * HOUR
  expect(runFor(1)).toBe(6)
})
