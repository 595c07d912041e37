import { isObjectTerm, isSet, kindOf, sameTerm, type Term } from '../term.ts'
import { type Builtin, fail, items } from './operands.ts'

export const subset: Builtin = (whole, part) =>
  alike(whole, part)
    ? within(whole, part)
    : Array.isArray(whole) && isSet(part)
      ? whole.length > 0 && within(whole, part)
      : fail()

/** Two collections of the same kind. */
function alike(a: Term, b: Term): boolean {
  return kindOf(a) === kindOf(b) && (Array.isArray(a) || isSet(a) || isObjectTerm(a))
}

function within(whole: Term, part: Term): boolean {
  if (isObjectTerm(whole) && isObjectTerm(part)) {
    return part.entries.every(([key, value]) => {
      const other = whole.entries.find(([candidate]) => sameTerm(candidate, key))?.[1]
      return other !== undefined && (alike(other, value) ? within(other, value) : sameTerm(other, value))
    })
  }
  const [all, wanted] = [items(whole), items(part)]
  if (isSet(part)) return wanted.every((item) => all.some((other) => sameTerm(other, item)))
  return wanted.length === 0 || all.some((_, at) => sameTerm(all.slice(at, at + wanted.length), wanted))
}
