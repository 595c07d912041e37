import fc from 'fast-check'
import { expect, test } from 'vitest'
import { findParentage } from './parentage.ts'

const step = fc.record({
  parent: fc.constantFrom('', 'p', 'q', 'p/r'),
  type: fc.constantFrom('a', 'b'),
  mark: fc.constantFrom('m', 'n', 'o'),
  // What the host reveals of it, and how long after its launch it first acts.
  reveals: fc.constantFrom('nothing', 'mark', 'id'),
  delay: fc.nat(6),
})

test('whatever the order and the evidence, the true parent is among those whose limits bind', () => {
  const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const events = steps.flatMap((it, i) => [
      { at: i, id: `L${i}`, ...it },
      { at: i + it.delay + 0.5, id: `L${i}`, ...it, acts: true },
    ])
    let open = []
    const atStart = new Map()
    for (const { id, parent, type, mark, reveals, acts } of events.sort((a, b) => a.at - b.at)) {
      if (!acts) {
        const branch = parent ? parent.split('/').map((agent) => ({ agent })) : []
        open.push({ id, parent: { branch, rivals: [] }, type, task: id, marks: [mark], doubts: [] })
        atStart.set(
          id,
          open.map((it) => it.id),
        )
        continue
      }
      const evidence = {
        agent: id,
        type,
        launchId: reveals === 'id' ? id : undefined,
        marks: reveals === 'mark' ? [mark] : [],
      }
      const found = findParentage(open, { ...evidence, openAtStart: atStart.get(id) })
      const bound = [found.parent.branch, ...found.parent.rivals].map((it) => it.map(({ agent }) => agent).join('/'))
      expect(bound).toContain(parent)
      expect([id, undefined]).toContain(found.task)
      open = found.remaining
    }
    expect(open).toEqual([])
  })
  fc.assert(property, { seed: 6, numRuns: 3000 })
})
