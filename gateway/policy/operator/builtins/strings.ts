import { spend } from '../budget.ts'
import { numberTerm } from '../term.ts'
import { sprintf } from './format/sprintf.ts'
import { type Builtin, fail, text, texts } from './operands.ts'

const anyMatch = (test: (value: string, affix: string) => boolean): Builtin => {
  return (values, affixes) => {
    const candidates = texts(affixes)
    return texts(values).some((value) => {
      spend(candidates.length * (20 + Math.min(value.length, 1000)))
      return candidates.some((affix) => test(value, affix))
    })
  }
}

export const stringBuiltins: Record<string, Builtin> = {
  sprintf,
  'strings.any_prefix_match': anyMatch((value, prefix) => value.startsWith(prefix)),
  'strings.any_suffix_match': anyMatch((value, suffix) => value.endsWith(suffix)),
  'strings.count': (value, part) =>
    numberTerm(part === '' ? [...text(value)].length + 1 : text(value).split(text(part)).length - 1),
  indexof_n: (value, part) => {
    const [whole, wanted] = [text(value), text(part) || fail()]
    const found: number[] = []
    let at = 0
    for (const [index, char] of [...whole].entries()) {
      if (whole.startsWith(wanted, at)) found.push(index)
      at += char.length
    }
    return found.map(numberTerm)
  },
  'glob.quote_meta': (pattern) => text(pattern).replace(/[*?\\[\]{}]/g, '\\$&'),
}
