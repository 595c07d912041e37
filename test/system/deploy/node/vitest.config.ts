import { defineConfig } from 'vitest/config'

const MINUTES = 60_000

export default defineConfig({
  test: {
    include: ['test/system/deploy/node/guide.ts'],
    reporters: ['verbose'],
    testTimeout: 15 * MINUTES,
    hookTimeout: 15 * MINUTES,
  },
})
