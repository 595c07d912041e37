// The thread behind `offload`.
import { parentPort } from 'node:worker_threads'
import { messageOf } from './errors.ts'
import { collectIfShort } from './memory.ts'
import type { Job, JobResult } from './offload.ts'

parentPort?.on('message', async ({ module, name, args }: Job) => {
  const answer = (result: JobResult): void => parentPort?.postMessage(result)
  try {
    answer({ value: await (await import(module))[name](...args) })
  } catch (error) {
    answer({ error: messageOf(error) })
  }
  setImmediate(collectIfShort)
})
