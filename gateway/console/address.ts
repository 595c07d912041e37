// What the page shows is in its address, after `#`, so that it can be copied, reloaded and gone back to.
import { useOutside } from './live.ts'

export interface Address {
  page?: string
  approval?: string
  run?: string
  /** An agent's key, whose timeline is shown. */
  agent?: string
  decision?: string
  /** The filters of the list of runs, the tree and the timeline. */
  search?: string
  find?: string
  troubled?: string
  flagged?: string
  /** Where each older page of the timeline starts. */
  before?: string
}

const FORMS: Record<keyof Address, RegExp> = {
  page: /^(runs|approvals|accounts)$/,
  approval: /^ap-[0-9a-f]{16}$/,
  run: /^[0-9a-f]{32}$/,
  agent: /^[\w-]{16}$/,
  decision: /^(\d{1,15}|[0-9a-f-]{36})$/,
  search: /^/,
  find: /^/,
  troubled: /^1$/,
  flagged: /^1$/,
  before: /^\d+(\.\d+)*$/,
}

const fragment = (): string => location.hash.slice(1)
const parse = (text: string): Address => Object.fromEntries(new URLSearchParams(text))

export function useAddress(): Address {
  return parse(useOutside('hashchange', fragment))
}

/** False for a link that was cut short or mistyped, which must not open something else. */
export function isWhole(address: Address): boolean {
  return Object.entries(address).every(
    ([key, value]) => Object.hasOwn(FORMS, key) && FORMS[key as keyof Address].test(value),
  )
}

export function linkTo(address: Address): string {
  return `#${new URLSearchParams(Object.entries(address).filter(([, value]) => value))}`
}

/** Changes part of the address. With `replace`, as for each letter of a search, Back skips the old one. */
export function go(change: Address, replace = false): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', linkTo({ ...parse(fragment()), ...change }))
  dispatchEvent(new Event('hashchange'))
}
