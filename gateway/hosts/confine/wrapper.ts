// The small script through which a host runs a confined command. `remit exec` and `remit setup` write it.
import { accessSync, constants, existsSync, rmSync, writeFileSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { shellQuote } from '../../model/text.ts'
import { findSandbox, type Sandbox, SEALED } from './bubblewrap.ts'

const PROGRAM = fileURLToPath(new URL('../../cli/hosts/confine.js', import.meta.url))

/** Throws with what the user can do about it. */
export async function checkConfinement(): Promise<Sandbox & { bwrap: string }> {
  if (process.platform !== 'linux') throw new Error('It needs Linux.')
  // An agent may be able to write to a project's own folder of programs.
  const folders = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((it) => isAbsolute(it) && !it.includes('node_modules'))
  const bwrap = folders.map((folder) => join(folder, 'bwrap')).find(existsSync)
  if (!bwrap) throw new Error('Install bubblewrap.')
  return { bwrap, ...(await findSandbox(bwrap, SEALED)) }
}

/** Returns the script's path, or undefined if this machine cannot confine. */
export async function writeWrapper(folder: string): Promise<string | undefined> {
  const file = join(folder, 'remit-confine')
  try {
    const { bwrap } = await checkConfinement()
    writeFileSync(file, `#!/bin/sh\nexec ${[process.execPath, PROGRAM, bwrap].map(shellQuote).join(' ')} "$@"\n`, {
      mode: 0o700,
    })
    // The folder may be mounted `noexec`.
    accessSync(file, constants.X_OK)
    return file
  } catch {
    rmSync(file, { force: true })
    return undefined
  }
}
