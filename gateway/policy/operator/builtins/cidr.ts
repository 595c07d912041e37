import { isIPv4, isIPv6 } from 'node:net'
import ipaddr from 'ipaddr.js'
import { spendOnHost } from '../budget.ts'
import { isObjectTerm, isSet, numberTerm, setTerm, type Term } from '../term.ts'
import { type Builtin, fail, items, MAX_ITEMS, text, unsupported } from './operands.ts'

/** The addresses from `first` to `last`, in IPv4 (32 bits) or IPv6 (128). */
interface Range {
  bits: number
  first: bigint
  last: bigint
}

export const cidrBuiltins: Record<string, Builtin> = {
  'net.cidr_is_valid': (cidr) => typeof cidr === 'string' && parseCidr(cidr) !== undefined,
  'net.cidr_expand': (cidr) => {
    const { bits, first, last } = parseCidr(text(cidr)) ?? fail()
    if (last - first >= MAX_ITEMS) unsupported(`a network of more than ${MAX_ITEMS} addresses`)
    return setTerm(Array.from({ length: Number(last - first) + 1 }, (_, i) => printAddress(first + BigInt(i), bits)))
  },
  'net.cidr_contains_matches': (cidrs, candidates) => {
    const pairs = keyed(cidrs).flatMap(([outerKey, outer]) =>
      keyed(candidates).flatMap(([innerKey, inner]) => (contains(outer, inner) ? [[outerKey, innerKey]] : [])),
    )
    return setTerm(pairs)
  },
  'net.cidr_merge': (networks) => setTerm(merge(items(networks).map(text).map(networkOf)).flatMap(blocksOf)),
}

export const cidrContains: Builtin = (cidr, candidate) => contains(text(cidr), text(candidate))

export const cidrIntersects: Builtin = (first, second) => {
  const [a, b] = [parseCidr(text(first)) ?? fail(), parseCidr(text(second)) ?? fail()]
  return a.bits === b.bits && a.first <= b.last && b.first <= a.last
}

/** Each address with what names it in a match: itself, its index or its key. An array stands for its first item. */
function keyed(operand: Term): [Term, string][] {
  const address = (term: Term): string => text(Array.isArray(term) ? term[0] : term)
  if (Array.isArray(operand)) return operand.map((item, i) => [numberTerm(i), address(item)])
  if (isSet(operand)) return operand.items.map((item) => [item, address(item)])
  if (isObjectTerm(operand)) return operand.entries.map(([key, value]) => [key, address(value)])
  return typeof operand === 'string' ? [[operand, operand]] : []
}

function contains(cidr: string, candidate: string): boolean {
  const outer = parseCidr(cidr) ?? fail()
  const inner = parseCidr(candidate) ?? parseCidr(`${candidate}/${isIPv4(candidate) ? 32 : 128}`) ?? fail()
  // Go reads the last address alone as IPv4 if it is a mapped one.
  if (inner.last >> 32n === 0xffffn) return false
  return outer.bits === inner.bits && outer.first <= inner.first && inner.last <= outer.last
}

function networkOf(value: string): Range {
  // OPA gives one the mask of its class A, B or C network, and keeps its host bits only sometimes.
  if (isIPv4(value)) unsupported('an address without a prefix length')
  return parseCidr(value) ?? fail()
}

function merge(ranges: Range[]): Range[] {
  const merged: Range[] = []
  for (const range of ranges.toSorted((a, b) => a.bits - b.bits || Number(a.first - b.first))) {
    const previous = merged.at(-1)
    if (previous?.bits !== range.bits || range.first > previous.last + 1n) merged.push({ ...range })
    else if (range.last > previous.last) previous.last = range.last
  }
  return merged
}

/** The fewest CIDR blocks that cover a range. */
function blocksOf({ bits, first, last }: Range): string[] {
  const blocks: string[] = []
  for (let at = first; at <= last; ) {
    let free = BigInt(bits)
    while (at % (1n << free) !== 0n || at + (1n << free) - 1n > last) free--
    blocks.push(`${printAddress(at, bits)}/${bits - Number(free)}`)
    at += 1n << free
  }
  return blocks
}

function parseCidr(cidr: string): Range | undefined {
  spendOnHost(10)
  const [, address = '', prefix] = /^([^/%]+)\/(\d+)$/.exec(cidr) ?? []
  const bits = isIPv4(address) ? 32 : isIPv6(address) ? 128 : undefined
  if (bits === undefined || Number(prefix) > bits) return undefined
  const hosts = (1n << BigInt(bits - Number(prefix))) - 1n
  const first = numberOf(address) & ~hosts
  // Go reads ::ffff:a.b.c.d as IPv4.
  if (first >> 32n === 0xffffn) return { bits: 32, first: first & 0xffffffffn, last: (first | hosts) & 0xffffffffn }
  return { bits, first, last: first | hosts }
}

function numberOf(address: string): bigint {
  // ipaddr.js would read the obsolete ::a.b.c.d as ::ffff:a.b.c.d, and Go does not.
  const bytes = ipaddr.parse(address.replace(/^::(?=\d+\.)/, '0::')).toByteArray()
  return BigInt(`0x${Buffer.from(bytes).toString('hex')}`)
}

function printAddress(value: bigint, bits: number): string {
  return ipaddr.fromByteArray([...Buffer.from(value.toString(16).padStart(bits / 4, '0'), 'hex')]).toString()
}
