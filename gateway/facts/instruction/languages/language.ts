/**
 * A language is read by glossing it: its words for limits become English ones, and are then put in English order.
 * One grammar reads the result. A word with no gloss stays as it is, and so keeps a phrase from being understood too widely.
 */
export interface Language {
  /** An English gloss, and the pattern of the words that have it, without accents. Of two that match, the earlier wins. */
  words: [gloss: string, pattern: string][]
  /** Replacements, made in turn on each glossed clause. */
  order: [RegExp, string][]
  /** A comma that the language requires where English has none. It does not end a clause. */
  innerComma?: RegExp
}

/** The glosses of verbs, as a group for the patterns of `order`. */
export const VERB =
  '(?:change|touch|fix|implement|write|make|commit|push|force-push|deploy|merge|delete|install|create|add|run|use|delegate)'
export const VERBS = `${VERB}(?: (?:(?:or|and) )?${VERB})*`

export const rule = (pattern: string, replacement: string): [RegExp, string] => [new RegExp(pattern, 'i'), replacement]

/** Reads a table of `gloss := pattern` entries, separated by semicolons. */
export function glossary(table: string): Language['words'] {
  return table.split(/;\s+/).map((entry) => {
    const [gloss = '', pattern = ''] = entry.trim().split(/ ?:= /)
    return [gloss, pattern]
  })
}
