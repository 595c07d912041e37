// The console imports this file, so it uses nothing of Node's.

/**
 * Characters that draw nothing or reorder their neighbours: controls, zero-width and tag characters, variation selectors
 * and direction marks. They can hide text from the person who approves it. Tabs and line feeds are not among them.
 */
export const INVISIBLE = /(?![\t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

/** Writes each as its JSON escape, so that JSON which passes through here keeps its value. */
export function showInvisible(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return text.replace(INVISIBLE, (it) => it.split('').map(escaped).join(''))
}
