// OPA reads YAML with go-yaml 2, whose plain scalars are those of neither YAML 1.1 nor 1.2. So the `yaml` package
// finds the structure, and the scalars are resolved here.
import { type Document, isAlias, isMap, isScalar, isSeq, parseAllDocuments, type Scalar } from 'yaml'
import { spendOnHost } from '../budget.ts'
import { isNumber, isObjectTerm, numberTerm, type Term } from '../term.ts'
import { type Builtin, fail, MAX_ITEMS, text, unsupported } from './operands.ts'

const NULL = /^(?:~|null|Null|NULL|)$/
const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/
const INTEGER = /^([+-]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|[1-9]\d*|0)$/i
const FLOAT = /^[+-]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[+-]?\d+)?$/i
const NOT_FINITE = /^(?:[+-]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/

export const yamlBuiltins: Record<string, Builtin> = {
  'yaml.unmarshal': (source) => {
    const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, logLevel: 'silent' } as const
    // Go breaks lines at more characters than YAML 1.2 does.
    if (/[\u0085\u2028\u2029]/.test(text(source))) unsupported('a Unicode line break')
    // biome-ignore lint/suspicious/noControlCharactersInRegex: YAML 1.1, section 5.1, forbids these
    if (/[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\ufffe\uffff]/.test(text(source))) fail()
    const [document] = parseAllDocuments(text(source).replace(/\r\n?/g, '\n'), options)
    if (!document) return null
    // The two parsers refuse different texts. Were this undefined, a deny rule would be silent on one that Go reads.
    if (document.errors[0]) unsupported(`text that is not plainly YAML (${document.errors[0].code})`)
    return convert(document, document.contents, { left: MAX_ITEMS })
  },
}

function convert(document: Document, node: unknown, items: { left: number }): Term {
  spendOnHost(1)
  if (--items.left < 0) unsupported(`a document of more than ${MAX_ITEMS} values`)
  const inner = (it: unknown): Term => convert(document, it, items)
  if (isAlias(node)) return inner(node.resolve(document) ?? fail())
  if (isScalar(node)) return scalar(node)
  if (isSeq(node)) return node.items.map(inner)
  if (!isMap(node)) return null
  const entries = new Map<string, Term>()
  for (const { key, value } of node.items) {
    const converted = inner(value)
    if (isScalar(key) && key.type === 'PLAIN' && key.value === '<<') {
      for (const merged of Array.isArray(converted) ? converted.toReversed() : [converted])
        for (const [name, it] of isObjectTerm(merged) ? merged.entries : fail()) entries.set(text(name), it)
    } else entries.set(keyText(inner(key)), converted)
  }
  return { kind: 'object', entries: [...entries] }
}

function keyText(key: Term): string {
  if (isNumber(key))
    return /^-?\d{1,6}$/.test(key.text) || /^-?[1-9]\d{0,17}$/.test(key.text)
      ? key.text
      : unsupported('a key that is a fraction')
  return typeof key === 'boolean' ? String(key) : text(key)
}

function scalar({ value, type, tag }: Scalar): Term {
  const written = String(value ?? '')
  const standard = tag?.startsWith('tag:yaml.org,2002:') ? tag.slice(18) : undefined
  if (standard !== undefined && standard !== 'str') unsupported(`the tag !!${standard}`)
  if (tag || type !== 'PLAIN') return written
  if (NULL.test(written)) return null
  if (TRUE.test(written) || FALSE.test(written)) return TRUE.test(written)
  if (NOT_FINITE.test(written)) unsupported('a number that is not finite')
  if (!/^[\d+.-]/.test(written)) return written
  const plain = written.replaceAll('_', '')
  const [, sign, digits] = INTEGER.exec(plain) ?? []
  if (digits !== undefined && digits.length < 70) {
    const size = BigInt(digits.replace(/^0(?=\d)/, '0o'))
    if (sign === '-' ? size <= 1n << 63n : size < 1n << 64n) return numberTerm(sign === '-' ? -size : size)
  }
  return FLOAT.test(plain) && Number.isFinite(Number(plain)) ? numberTerm(Number(plain)) : written
}
