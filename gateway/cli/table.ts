import stringWidth from 'string-width'
import { oneLine, print } from './output.ts'

/** Columns line up by the cells that text takes in a terminal, where a Chinese character or an emoji takes two. */
export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map(oneLine).map((text) => ({ text, width: stringWidth(text) })))
  const widths: number[] = []
  for (const row of cells) for (const [i, { width }] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, width)
  for (const row of cells) {
    const padded = row.map(({ text, width }, i) => text + ' '.repeat((widths[i] ?? 0) - width))
    print(padded.join('  ').trimEnd())
  }
}
