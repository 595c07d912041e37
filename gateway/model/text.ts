/**
 * The one decoder for people's files, chosen by their first bytes as editors and shells save them: UTF-8 with or
 * without a byte order mark, or UTF-16 with one (WHATWG Encoding, section 6.1, "BOM sniff").
 */
export function decoderFor(head: Uint8Array, options?: { fatal: boolean }): TextDecoder {
  const mark = `${head[0]},${head[1]}`
  return new TextDecoder(mark === '255,254' ? 'utf-16le' : mark === '254,255' ? 'utf-16be' : 'utf-8', options)
}

/** A whole file's text. It throws if the file is in another encoding, or is not text. */
export function decodeText(bytes: Uint8Array): string {
  try {
    const text = decoderFor(bytes, { fatal: true }).decode(bytes)
    if (!text.includes('\0')) return text
  } catch {}
  throw new Error('it is not UTF-8 text; save it as UTF-8')
}

/** Cuts from the middle, because a prompt's limits tend to come at its end. Mask it first: a cut secret is not found. */
export function cutMiddle(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length / 2)} … ${text.slice(-length / 2)}`.toWellFormed() : text
}

export function shellQuote(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`
}
