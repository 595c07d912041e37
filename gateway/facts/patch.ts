import type { Write } from '../model/changes.ts'

/** Codex ends a line only at `\n`, and trims Unicode's white space, which is not quite JavaScript's. */
const SPACE = String.raw`\t\v\f\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`
const CODEX_HEADER = new RegExp(
  String.raw`(?<![^\n])[${SPACE}]*\*\*\* (Add File|Update File|Delete File|Move to): ([^\n]*[^\n${SPACE}])([^\r\n]*)`,
  'g',
)
const DIFF_HEADER = /^--- ([^\t\r\n]+)[^\r\n]*\r?\n\+\+\+ ([^\t\r\n]+)/gm

/** Codex's `apply_patch` format, or a unified diff. */
export type PatchFormat = 'codex' | 'diff'

/** The files that a patch changes, as it names them. In a diff, a line that looks like Codex's header is only content. */
export function readPatch(patch: string, format: PatchFormat = 'codex'): { writes: Write[]; deletes: boolean } {
  const codex = format === 'codex' ? [...patch.matchAll(CODEX_HEADER)] : []
  if (codex.length > 0) {
    return {
      writes: codex.flatMap(([, verb, path = '', padding = '']) => {
        // Codex keeps the space before a path, and some versions the space after a move's. Other hosts trim both.
        const paths = new Set([path.trim(), path, verb === 'Move to' ? path + padding : path])
        return [...paths].map((it) => ({ path: it, removes: verb === 'Delete File' }))
      }),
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
