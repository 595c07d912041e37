import { basename } from 'node:path'
import { RemitError } from '../../model/errors.ts'
import { HOSTS } from '../registry.ts'
import type { HostCommand, Installer } from './installer.ts'

/** Loads the installer of the host with this name, or of every host. */
export function loadInstallers(name?: string): Promise<Installer[]> {
  return Promise.all(HOSTS.filter((host) => host.name === (name ?? host.name)).map((host) => host.installer()))
}

/** Finds the host that a command line starts. */
export async function recognise(
  [first = '', ...rest]: string[],
  named?: string,
): Promise<{ host: Installer; command: HostCommand }> {
  const hosts = await loadInstallers(named)
  // Only a launcher is looked through. After any other program, the word may as well be part of a prompt.
  const words = /^(npx|pnpx|bunx|pnpm|yarn|node|env)$/.test(basename(first)) ? [first, ...rest] : [first]
  for (const [at, word] of words.entries()) {
    const host = hosts.find(({ pattern }) => pattern.test(word))
    if (host) return { host, command: { program: [first, ...rest.slice(0, at)], args: rest.slice(at) } }
  }
  if (named && hosts[0]) return { host: hosts[0], command: { program: [first], args: rest } }
  const programs = hosts.map(({ program }) => program).join(' nor ')
  const flags = hosts.map(({ name }) => `--host ${name}`).join(' or ')
  throw new RemitError(
    'invalid-usage',
    `${first} is neither ${programs}. If it passes its arguments on to one, add ${flags}.`,
  )
}
