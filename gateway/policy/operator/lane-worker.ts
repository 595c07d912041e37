// The thread behind a lane.
import { parentPort, workerData } from 'node:worker_threads'
import { messageOf } from '../../model/errors.ts'
import { BoundedEngine } from './bounded-engine.ts'
import type { Job, JobResult } from './lanes.ts'

const engine = new BoundedEngine(workerData)

parentPort?.on('message', ({ entrypoint, inputs, ms }: Job) => {
  const answer = (result: JobResult): void => parentPort?.postMessage(result)
  try {
    answer({ results: ms ? engine.attempt(entrypoint, inputs, { ms }) : engine.evaluate(entrypoint, inputs) })
  } catch (thrown) {
    answer({ error: messageOf(thrown) })
  }
})
