import type { ParameterExpansionPart, SyntaxNode, Word } from 'unbash'
import { evaluate, isNumeric, printsNumber, refuseOperand } from './arithmetic.ts'
import type { Context } from './context.ts'
import { bind, isName } from './variables.ts'

const INSTEAD = 'use a plain variable or write the value out'

/** Checks the places where the shell sets a variable, or evaluates text as code, with no command in sight. */
export function checkExpansion(node: SyntaxNode, context: Context): void {
  const { pass } = context
  switch (node.type) {
    case 'ParameterExpansion':
      checkParameter(node, context)
      break
    case 'Assignment':
      evaluateWord(context, node.index)
      break
    case 'ArrayValue':
      for (const element of node.elements) if (element.text.startsWith('[')) refuseOperand(pass, element.text)
      break
    case 'ArithmeticWord':
      evaluate(context, node.value)
      break
    case 'ArithmeticBinary':
      if (/^([-+*/%&|^]|<<|>>)?=$/.test(node.operator)) count(context, node.left)
      break
    case 'ArithmeticUnary':
      if (node.operator === '++' || node.operator === '--') count(context, node.operand)
      break
    case 'ArithmeticCommandExpansion':
      if (!printsNumber(node.script)) refuseOperand(pass, node.text)
      break
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand': {
      // The parser drops what follows a malformed expression, but bash expands all of it first.
      const text = node.type === 'ArithmeticCommand' ? node.body : node.text
      const stray = /[`'"\\]|\w\[|[\w)}]\s+[\w$]/.test(text.replace(/\$\((?!\()[^()`]*\)|\$\{#\w+\[[@*]\]\}/g, '0'))
      if (!node.expression || stray) refuseOperand(pass, text)
      break
    }
    case 'TestBinary':
      if (/^-(eq|ne|lt|le|gt|ge)$/.test(node.operator))
        for (const side of [node.left, node.right]) evaluateWord(context, side)
      break
    case 'TestUnary':
      if (/^-[vR]$/.test(node.operator) && !isName(node.operand.value)) refuseOperand(pass, node.operand.text)
      break
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      if (!node.script) pass.verdict.giveUp(node.text, 'could not be parsed')
      break
    case 'ExtendedGlob':
      // Without a `|`, zsh reads the parentheses as qualifiers, and some of those run code.
      if (!/^[\w.|*/-]*$/.test(node.pattern) || !node.pattern.includes('|'))
        pass.verdict.refuse(node.text, 'is a pattern that may run code', 'use find')
      break
  }
}

function count(context: Context, target: SyntaxNode): void {
  bind(context, target.type === 'ArithmeticWord' ? target.value : '(…)', undefined, true)
}

function evaluateWord(context: Context, word: Word | undefined): void {
  if (word && !isNumeric(word)) evaluate(context, word.value.trim() || '0')
}

function checkParameter(node: ParameterExpansionPart, context: Context): void {
  const { operation, index } = node
  const indirect = node.prefix === '!' || operation?.type === 'Transform' || operation?.type === 'Unknown'
  if (indirect || !/^(\w+|[@*#?$!-])$/.test(node.parameter)) {
    context.pass.verdict.refuse(node.text, 'is an expansion that may evaluate text as code', INSTEAD)
  }
  if (index?.text !== '@' && index?.text !== '*') evaluateWord(context, index)
  if (operation?.type === 'Slice') for (const word of [operation.offset, operation.length]) evaluateWord(context, word)
  if (operation?.type === 'Default' && operation.operator.endsWith('=')) bind(context, node.parameter)
}
