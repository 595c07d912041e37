import { each, type Rules } from '../call.ts'
import { checkFlags, valuesOf } from '../flags.ts'
import { MAX_PROGRAM } from '../limits.ts'

// `@` loads extensions and calls functions by name.
const EXECUTES = /system\s*\(|getline|@\s*[A-Za-z_]|\\\r?\n|\|&/

/** Whether the print statement that `rest` begins with may send its output to a file or a command. */
function mayRedirect(rest: string): boolean {
  let depth = 0
  for (const { 0: token, index } of rest.matchAll(/"(?:[^"\\\n]|\\.)*"|\|\||[^\s\w]/g)) {
    // Only a full parser can tell division from a pattern, so from here on every > and | counts.
    if (token === '#' || token === '"' || token === '/') return /[>|]/.test(rest.slice(index))
    if (token === ';' || token === '}') return false
    if (token === '(') depth++
    else if (token === ')') depth--
    else if (token === '|' || (token === '>' && depth <= 0)) return true
  }
  return false
}

function onlyReads(program: string): boolean {
  if (program.length > MAX_PROGRAM || EXECUTES.test(program)) return false
  return ![...program.matchAll(/print/g)].some(({ index }) => mayRedirect(program.slice(index)))
}

export const awk: Rules = each('awk gawk mawk nawk', (call) => {
  const parsed = checkFlags(call, { valued: '-Fiv', leading: true })
  const [program, ...files] = parsed.operands
  const libraries = valuesOf(parsed, '-i')
  if (libraries.length > 0) call.refuse('loads a library that may write or execute', 'leave -i out')
  if (libraries.some(({ text }) => text.startsWith('inplace')))
    for (const path of files) call.writes(path, 'destructive')
  if (program && !(program.exact && onlyReads(program.text))) {
    call.refuse(
      'has a program that may write or execute',
      'write it out without system, getline, or > and | after print',
    )
  }
})
