import type { Masker } from '../../audit/masker.ts'
import type { Authenticator } from '../../caller/authenticator.ts'
import type { Authorizer } from '../../decide/authorizer.ts'
import type { HostSettings } from '../../hosts/tools.ts'
import type { BodyLimits } from '../../http/body.ts'
import type { OriginSettings } from '../../http/caller.ts'
import type { OperatorLimits } from '../../model/limits.ts'
import type { Clock, Logger } from '../../model/runtime.ts'
import type { RunEvents } from '../../runs/events.ts'
import type { Runs } from '../../runs/runs.ts'
import type { Store } from '../../store/store.ts'
import type { Upstream } from '../../upstream/connection.ts'

export interface HostParts {
  authenticator: Authenticator
  authorizer: Authorizer
  masker: Masker
  runs: Runs
  events: RunEvents
  store: Store
  upstreams: ReadonlyMap<string, Pick<Upstream, 'catalogue'>>
  settings: OperatorLimits & { hosts: HostSettings & { read_only_phrases: string[] } }
  origins: OriginSettings
  limits: BodyLimits
  clock: Clock
  log: Logger
}
