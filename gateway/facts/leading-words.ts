// Finds a command by its leading words, such as `git push`, whatever flags stand between them.
import type { CommandWord } from '../model/changes.ts'

/** A program's name with no folder, version or Windows suffix: `/usr/bin/python3.12` is `python`. */
export function programName(word: string): string {
  const name = word.slice(word.lastIndexOf('/') + 1).replace(/\.(exe|cmd)$/i, '')
  return name.replace(/^(python|pip)[\d.]+$/, '$1').replace(/(?<=.)@[\w.^~-]+$/, '')
}

/** Whether a command is the one that `phrase` names. A flag in the phrase may stand anywhere in the command. */
export function isCommand(command: readonly CommandWord[], phrase: string): boolean {
  const [program = '', ...words] = phrase.trim().split(/\s+/)
  const [first] = command
  // macOS finds `Git` as it finds `git`.
  if (!first?.exact || programName(first.text).toLowerCase() !== programName(program).toLowerCase()) return false
  const args = command.slice(1)
  const operands = words.filter((word) => !isFlag(word)).map((word) => [word])
  return leadsWith(args, operands) && words.filter(isFlag).every((flag) => hasFlag(args, flag))
}

/**
 * Whether the first operands may be these, each one of its choices. No table says which flags take a value, so the word
 * after a flag is tried both as that and as an operand. A word from an expansion may be any word that begins as it does.
 */
export function leadsWith(args: readonly CommandWord[], wanted: readonly (readonly string[])[]): boolean {
  /** How many of the wanted words may have been seen so far. */
  let counts = [0]
  let afterFlag = false
  for (const { text, exact } of args) {
    if (counts.length === 0 || counts.includes(wanted.length)) break
    // rustup's `+nightly` stands before cargo's subcommand as a flag does.
    if (isFlag(text) || text.startsWith('+')) {
      afterFlag = isFlag(text) && text !== '--' && !text.includes('=')
      continue
    }
    const fits = (choice: string): boolean => (exact ? plain(choice) === plain(text) : choice.startsWith(text))
    // An expansion after a flag is nearly always its value, as in `git -C "$dir" status`.
    const next = afterFlag && !exact ? [] : counts.filter((count) => wanted[count]?.some(fits)).map((it) => it + 1)
    counts = afterFlag ? [...new Set([...counts, ...next])] : next
    afterFlag = false
  }
  return counts.includes(wanted.length)
}

/** `-rf` is found in `-fr` and in `-r -f`. */
export function hasFlag(args: readonly CommandWord[], flag: string): boolean {
  if (args.some(({ text }) => text === flag || text.startsWith(`${flag}=`))) return true
  const clusters = args.filter(({ text }) => /^-[A-Za-z]+$/.test(text))
  return /^-[A-Za-z]+$/.test(flag) && [...flag.slice(1)].every((it) => clusters.some(({ text }) => text.includes(it)))
}

function isFlag(word: string): boolean {
  return word.length > 1 && word.startsWith('-')
}

function plain(word: string): string {
  return word.startsWith('./') ? word.slice(2) : word
}
