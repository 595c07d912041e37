/** The host of a URL. Undefined for text that is no URL, and for one that parsers would read in different ways. */
export function hostOf(url: string): string | undefined {
  // WHATWG URL §4.4 drops tabs and line breaks, and ends the host at a backslash. RFC 3986 parsers do neither.
  const authority = /^[a-z][a-z\d+.-]*:\/\/([^/?#]+)/i.exec(url)?.[1]
  if (authority === undefined || /[\\\s\p{Cc}]|@.*@|%[^@]*$/u.test(authority.slice(0, 2048)) || authority.length > 2048)
    return undefined
  // Only a special scheme gets its host lowered and encoded.
  return URL.canParse(`http://${authority}`) ? new URL(`http://${authority}`).hostname.replace(/\.$/, '') : undefined
}

/** An entry of `host_in`, in the form that `hostOf` gives. */
export function hostPattern(pattern: string): string {
  const wildcard = pattern.startsWith('*.') ? '*.' : ''
  return wildcard + (hostOf(`http://${pattern.slice(wildcard.length)}`) ?? '')
}
