/** What is known of a word before the shell expands it. */
export interface Arg {
  /** The whole value when `exact`; otherwise only how it is sure to begin. */
  text: string
  exact: boolean
  /** The word without its quotes and with its expansions left in, for hints and best-effort guesses. */
  shown: string
  /** It may become several words, each of which begins with `text`. */
  many?: boolean
  /** It may become any words at all. */
  splits?: boolean
  /** It comes from a glob, so it names something on disk. */
  onDisk?: boolean
  /** The paths that it stands for, with `*` for a glob and `~` for the home folder, if that much is known. */
  shapes?: string[]
  /** It is sure to be a number. */
  numeric?: boolean
}

export function literal(text: string): Arg {
  return { text, exact: true, shown: text }
}

export function shapesOf(arg: Arg): string[] | undefined {
  return arg.exact ? [arg.text] : arg.shapes
}

export function mayBeFlag(arg: Arg): boolean {
  return arg.splits === true || arg.text.startsWith('-') || (!arg.exact && arg.text === '')
}

export function mayBe(arg: Arg, value: string): boolean {
  return arg.exact ? arg.text === value : arg.splits === true || value.startsWith(arg.text)
}

export function is(arg: Arg | undefined, ...values: string[]): boolean {
  return arg?.exact === true && values.includes(arg.text)
}

/** The word without its first characters, such as the value in `--flag=value`. */
export function tail(arg: Arg, from: number): Arg {
  return {
    ...arg,
    text: arg.text.slice(from),
    shown: arg.shown.slice(from),
    shapes: arg.shapes?.map((it) => it.slice(from)),
  }
}

/** The word after `find` or `xargs` has put something that begins with `start` in place of `marker`. */
export function substituted(arg: Arg, marker: string, start: string): Arg {
  const at = arg.text.indexOf(marker)
  return at < 0 ? arg : { ...arg, text: arg.text.slice(0, at) + start, exact: false, shapes: undefined }
}

/** Tables are written as space-separated words. */
export function list(words = ''): string[] {
  return words.split(/\s+/).filter(Boolean)
}
