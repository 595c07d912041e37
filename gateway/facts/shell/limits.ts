/** Characters in a command. A here-document that holds a large source file fits. */
export const MAX_LENGTH = 128 * 1024
/** Substitutions, compound commands, wrappers and `bash -c` scripts inside each other. */
export const MAX_DEPTH = 32
/** Characters read again through wrappers and nested scripts, which bounds the work on any input. */
export const MAX_WORK = 4 * MAX_LENGTH
/** Variables whose values are followed, and the length of such a value. Others count as unknown. */
export const MAX_VALUES = 32
export const MAX_VALUE_LENGTH = 1024
/** Characters in a sed or awk program. */
export const MAX_PROGRAM = 4096
/** Working folders that are remembered, words that a loop is read for one by one, and paths that braces expand to. */
export const MAX_FOLDERS = 8
export const MAX_LOOP_WORDS = 32
export const MAX_SHAPES = 64
/** Here-documents that begin on one line, and brackets that are open at once. */
const MAX_DOCUMENTS = 64
const MAX_OPEN = 256

/**
 * Whether the parser would take more than linear time. It looks ahead from each `<<` to the end of its line, and from
 * each `$(`, `$((`, `${` or `$[` to its end. Quotes are ignored here, so the bounds leave room for text.
 */
export function isCostly(source: string): boolean {
  let [documents, open] = [0, 0]
  for (const [token] of source.matchAll(/<<|(?<!\\)\n|[$<>@*+?!=]\(\(?|\(\(|\$[{[]|[)}\]]/g)) {
    if (token === '\n') documents = 0
    else if (token === '<<') documents++
    else open = token.length > 1 ? open + (token.endsWith('((') ? 2 : 1) : Math.max(0, open - 1)
    if (documents > MAX_DOCUMENTS || open > MAX_OPEN) return true
  }
  return false
}
