// OpenID Connect Discovery 1.0, held to the addresses that the operator has named.
import { isObject, type JsonObject, tryParse } from '../json/value.ts'

export interface DiscoverySettings {
  issuer: string
  /** Origins beside the issuer's own to which its discovery document may point. */
  discovery_origins?: string[]
}

/** Section 4.1. */
export function discoveryUrl(issuer: string): string {
  return `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`
}

/** Section 4.3: a document that names another issuer must not be used. */
export function readDiscovery(text: string, { issuer }: DiscoverySettings): JsonObject {
  const document = tryParse(text)
  if (!isObject(document)) throw new Error('it is not a JSON object')
  if (document.issuer === issuer) return document
  throw new Error(`it names the issuer ${JSON.stringify(document.issuer)?.slice(0, 200)}; write exactly that as issuer`)
}

/** An address in the document. It throws if the gateway may not go there. */
export function endpointOf(document: JsonObject, name: string, settings: DiscoverySettings): string {
  const url = document[name]
  if (typeof url !== 'string' || !URL.canParse(url)) throw new Error(`it has no ${name}`)
  const { origin } = new URL(url)
  if (origin === new URL(settings.issuer).origin || settings.discovery_origins?.includes(origin)) return url
  throw new Error(`its ${name} is at ${origin}; to allow that, list it under the provider's discovery_origins`)
}
