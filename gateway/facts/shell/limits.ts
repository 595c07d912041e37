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
