// OAuth protected resource metadata (RFC 9728), by which a client finds the server that issues its tokens.
import { Refusal } from '../../http/refusal.ts'
import type { Snapshot } from '../../runtime/snapshot.ts'

export interface OAuthSettings {
  /** Where clients reach the gateway, with no slash at its end. */
  public_url: string
  authorization_servers: string[]
  scopes?: string[]
}

export const METADATA_PATH = '/.well-known/oauth-protected-resource'

/** Undefined if the gateway has no authorization server to point to. */
export function oauthOf({ config, publicUrl }: Snapshot): OAuthSettings | undefined {
  const public_url = publicUrl()
  const servers = config.oauth?.authorization_servers ?? config.identity_providers.map((it) => it.issuer)
  const scopes = config.oauth?.scopes ?? config.identity_providers[0]?.scopes
  return public_url && servers.length > 0 ? { scopes, public_url, authorization_servers: servers } : undefined
}

/** It is the same for any name, so that nobody learns the upstreams without a token. */
export function resourceMetadata(oauth: OAuthSettings, upstream: string): object {
  return {
    resource: `${oauth.public_url}${routeOf(upstream)}`,
    authorization_servers: oauth.authorization_servers,
    scopes_supported: oauth.scopes,
    bearer_methods_supported: ['header'],
  }
}

/** A 401 that says where the metadata is. Any other refusal is returned as it is. */
export function withMetadataLink(refusal: Refusal, oauth: OAuthSettings | undefined, upstream: string): Refusal {
  const challenge = refusal.details.headers?.['www-authenticate']
  if (!oauth || !challenge) return refusal
  const link = `resource_metadata="${oauth.public_url}${METADATA_PATH}${routeOf(upstream)}"`
  const scope = oauth.scopes?.length ? `, scope="${oauth.scopes.join(' ')}"` : ''
  const headers = { 'www-authenticate': `${challenge}, ${link}${scope}` }
  return new Refusal(refusal.status, 'invalid-token', refusal.message, { headers })
}

function routeOf(upstream: string): string {
  return `/mcp/${encodeURIComponent(upstream.slice(0, 64).toWellFormed())}`
}
