import type { Write } from '../model/changes.ts'

const CODEX_HEADER = /^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm
const DIFF_HEADER = /^--- ([^\t\r\n]+)[^\r\n]*\r?\n\+\+\+ ([^\t\r\n]+)/gm

/** Codex's `apply_patch` format, or a unified diff. */
export type PatchFormat = 'codex' | 'diff'

/** The files that a patch changes, as it names them. In a diff, a line that looks like Codex's header is only content. */
export function readPatch(patch: string, format: PatchFormat = 'codex'): { writes: Write[]; deletes: boolean } {
  const codex = format === 'codex' ? [...patch.matchAll(CODEX_HEADER)] : []
  if (codex.length > 0) {
    return {
      writes: codex.map(([, verb, path = '']) => ({ path: path.trim(), removes: verb === 'Delete File' })),
      deletes: codex.some(([, verb]) => verb === 'Delete File'),
    }
  }
  const pairs = [...patch.matchAll(DIFF_HEADER)].map((match) => match.slice(1).map((path) => path.trim()))
  const paths = pairs.flat().filter((path) => path !== '/dev/null')
  return {
    writes: paths.map((path) => ({ path: path.replace(/^[ab]\//, '') })),
    deletes: pairs.some(([, after]) => after === '/dev/null'),
  }
}
