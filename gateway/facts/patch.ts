import type { Write } from '../model/changes.ts'

const CODEX_HEADER = /^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm
const DIFF_HEADER = /^--- ([^\t\r\n]+)[^\r\n]*\r?\n\+\+\+ ([^\t\r\n]+)/gm

/** The files that a patch changes, as it names them. It reads Codex's `apply_patch` format and unified diffs. */
export function readPatch(patch: string): { writes: Write[]; deletes: boolean } {
  const codex = [...patch.matchAll(CODEX_HEADER)]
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
