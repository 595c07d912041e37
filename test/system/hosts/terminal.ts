// A shell under tmux inside the sandbox, which a test types into and reads as a person would.

import { execFile } from 'node:child_process'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import { expect } from 'vitest'

const WAIT = { timeout: 90_000, interval: 150 }

export async function openTerminal(box, scripts) {
  const socket = box.path('~/tmux.sock')
  const session = `SHELL=/bin/bash tmux -u -S ${socket} -f /dev/null new-session -d -x 220 -y 150 'PS1="ready> " sh' && exec sleep 180`
  const { model } = await box.start(['sh', '-c', session], scripts)
  const tmux = async (...args) =>
    (await promisify(execFile)('tmux', ['-u', '-S', socket, ...args], { env: { PATH: '/usr/bin:/bin' } })).stdout
  // Hosts wrap and box their text, so line breaks and borders say nothing.
  const screen = async () => (await tmux('capture-pane', '-p', '-J').catch(String)).replace(/[\s│╌─]+/g, ' ')
  const shows = (text) => expect.poll(screen, WAIT).toMatch(text)
  const press = (...keys) => tmux('send-keys', ...keys)
  await shows('ready>')
  return {
    model,
    screen,
    shows,
    press,
    /** Waits until the model has played a script to its end. */
    finished: (script) => expect.poll(async () => model.finished[script] || screen(), WAIT).toBe(true),
    /** Answers a dialog, by default with its first choice. Claude Code ignores keys for a moment after it shows one. */
    async answer(question, key = 'Enter') {
      await shows(question)
      const pressed = () =>
        press(key)
          .then(() => setTimeout(500))
          .then(screen)
      await expect.poll(pressed, WAIT).not.toMatch(question)
    },
    async enter(line) {
      await press('-l', line)
      await shows(line.slice(-30))
      // Codex takes an Enter that follows other keys at once for part of a paste.
      await setTimeout(300)
      await press('Enter')
    },
  }
}
