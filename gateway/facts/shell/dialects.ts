// A command is parsed as bash, but a host may hand it to zsh or dash and not say so. So a form that one of those reads
// in another way, and might write or execute through, is never a read.
import type { Command, SyntaxNode, TestCommand, Word, WordPart } from 'unbash'
import type { Context } from './context.ts'

/** zsh reads `$a[…]` as a subscript, which it evaluates, and `$~a` as a pattern, whose qualifiers run code. */
const ZSH_EXPANSION = /\$(?:[~=^+]+[\w{]|#?(?:\w+|[@*#?$!-])\[(?![\d,@*-]{0,16}\]))/
/** dash has no `((`, and runs the inside as a command. These can name no program and redirect nothing. */
const PLAIN_COUNTING = /^\s*(\w+(\+\+|--)|(\+\+|--)\w+|\w+[-+*]?=\w+|[a-z] [^>|&;\n]*)\s*$/

export function checkDialects(node: SyntaxNode, context: Context): void {
  const differs = (part: string, shell: string, instead: string): void =>
    context.pass.verdict.refuse(part, `means something else in ${shell}`, instead)
  switch (node.type) {
    case 'Word':
      if (ZSH_EXPANSION.test(node.parts ? expandable(node.parts) : node.text.replace(/\\./gs, ' ')))
        differs(node.text, 'zsh', 'put braces around the name')
      if (closesGroup(node)) differs(node.text, 'zsh', 'quote the brace')
      break
    case 'HereDoc': {
      const { delimiter, body, closing } = node
      if (ZSH_EXPANSION.test(expandable(body.parts))) differs(body.text, 'zsh', 'put braces around the name')
      // Shells disagree on where such a document ends.
      const plain = closing && /^[\w.-]+$/.test(delimiter?.value ?? '') && !delimiter?.text.includes('$')
      if (!plain || (!delimiter?.quoted && body.text.includes('\\\n'))) differs('<<', 'other shells', "use <<'EOF'")
      break
    }
    case 'AnsiCQuoted':
      if (node.text.slice(2, -1).includes("'")) differs(node.text, 'dash', 'use double quotes')
      break
    case 'DoubleQuoted':
    case 'HereDocBody':
      // Shells disagree on whether `'` quotes in "${a:-'…'}".
      for (const { type, text } of node.parts ?? []) {
        const quotes = type === 'ParameterExpansion' && text.includes("'") && /[$`"}]/.test(text.slice(2, -1))
        if (quotes) differs(text, 'dash', 'use a plain variable')
      }
      break
    case 'FileDescriptor':
      if (node.value > 9 || node.end - node.pos > 1)
        differs(String(node.value), 'dash', 'use a descriptor of one digit')
      break
    case 'FileDescriptorVariable':
      differs(node.name, 'dash', 'use a descriptor of one digit')
      break
    case 'ArithmeticCommand':
      if (!PLAIN_COUNTING.test(node.body)) differs(`((${node.body}))`, 'dash', 'use [ ] or $(( ))')
      break
    case 'TestCommand':
      if (splitsInDash(node, context)) differs('[[ … ]]', 'dash', 'use [ ], once for each condition')
      break
    case 'Command':
      if (hasWordAfterBoth(node)) differs('&>', 'dash', 'put it last, or write >/dev/null 2>&1')
      break
  }
}

/** The text of a word in which the shell looks for expansions. Quoted and nested parts become a space. */
function expandable(parts: readonly WordPart[] = []): string {
  const textOf = (part: WordPart): string => {
    if (part.type === 'DoubleQuoted') return ` ${expandable(part.parts)} `
    if (part.type === 'Literal') return part.text.replaceAll('\\\n', '').replace(/\\./gs, ' ')
    return /^(SimpleExpansion|Glob|ExtendedGlob|BraceExpansion)$/.test(part.type) ? part.text : ' '
  }
  return parts.map(textOf).join('')
}

/** zsh ends a `{ … }` at any unmatched `}` that ends a word. */
function closesGroup({ text, parts }: Word): boolean {
  if (!text.endsWith('}') || text.endsWith('\\}')) return false
  const bare = parts ? parts.map((part) => (part.type === 'Literal' ? part.text : '')).join('') : text
  return bare.split('}').length > bare.replace(/\\./gs, '').split('{').length
}

/** dash reads `a &>f b` as `a &` and then the command `b`. */
function hasWordAfterBoth({ name, prefix, suffix }: Command): boolean {
  const both = [...prefix, ...suffix].find((it) => it.type === 'Redirect' && it.operator.startsWith('&'))
  return (
    both !== undefined && [name, ...suffix].some((it) => it && it.pos > both.pos && /Word|Assignment/.test(it.type))
  )
}

/** dash has no `[[`. It fails to find that program, but still obeys each `>`, `|`, `||` and line break inside. */
function splitsInDash(node: TestCommand, { source, afterSuccess }: Context): boolean {
  const text = source.slice(node.pos, node.end)
  if (!text.startsWith('[[')) return true
  const bare = text.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\./gs, '_')
  // A parenthesis after a plain word is a syntax error there, so nothing on that line runs.
  if (/^\[\[[^\n;&|<>($`]*(\$\w+[^\n;&|<>($`]*){0,4}=~ [\w^.]*\(/.test(bare)) return false
  if (/[>;\n]/.test(bare)) return true
  // What follows `&&` runs only if something before `[[` succeeded. A word with a dash names no program.
  if (!afterSuccess && !bare.includes('|')) return false
  return [...bare.matchAll(/[&|]+ *(?:! +)?(.)/g)].some(([, first]) => first !== '-')
}
