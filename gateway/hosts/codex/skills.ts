// A hook gets only "$audit", so the words of the skill are read from its file.
import { join } from 'node:path'
import { readIfThere, upToRepository } from '../disk.ts'
import type { Folders } from '../event.ts'

const MAX_MENTIONS = 8

export function skillTexts(prompt: string, { projectDir, configDir, homeDir }: Folders): string[] {
  const names = new Set(Array.from(prompt.matchAll(/(?<![\w$])\$([a-z][\w-]{0,63})/g), ([, name = '']) => name))
  if (names.size === 0) return []
  const folders = [
    ...(projectDir ? upToRepository(projectDir) : []).flatMap((it) => [join(it, '.agents'), join(it, '.codex')]),
    ...(homeDir ? [join(homeDir, '.agents')] : []),
    ...(configDir ? [configDir] : []),
  ]
  return [...names]
    .slice(0, MAX_MENTIONS)
    .flatMap((name) => folders.map((it) => readIfThere(join(it, 'skills', name, 'SKILL.md'))).find(Boolean) ?? [])
}
