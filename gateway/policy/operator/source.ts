import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from '../../model/errors.ts'
import type { Logger } from '../../model/runtime.ts'
import type { OperatorPolicy, PolicySource, PolicyStatus } from '../operator-policy.ts'
import { contentsOf } from './bundle/contents.ts'
import type { Feed, Version } from './feeds/feed.ts'
import { fileFeed, folderFeed } from './feeds/local.ts'
import { urlFeed } from './feeds/remote.ts'
import { loadPolicy } from './load.ts'
import { naming, refuse } from './refusal.ts'
import type { PolicyOrigin, PolicySettings } from './settings.ts'

interface Dependencies {
  log: Logger
  /** Called once a different policy is serving. */
  onReload: () => void
}

interface Loaded {
  policy: OperatorPolicy
  digest: string
  /** The paths in `input` that it may read, if they are known. */
  reads?: string[][]
}

// A refused version is tried again after this many polls, in case the cause was the machine's: a full disk, no opa.
const RETRY_POLLS = 30

/** Loads the operator's policy, or throws `invalid-policy`, and from then on keeps it up to date. */
export async function openPolicySource(settings: PolicySettings, deps: Dependencies): Promise<PolicySource> {
  const closing = new AbortController()
  const feed = feedFor(settings.origin, closing.signal)
  try {
    const first = await loadFirst(feed, settings)
    deps.log.info({ policy: feed.name, revision: first.policy.revision }, 'loaded the policy')
    return new PolledPolicy(feed, first, settings, deps, closing)
  } catch (thrown) {
    await feed.close?.()
    throw thrown
  }
}

/** The policy as it is now, for a command that does not outlive it. */
export async function loadOnce(settings: PolicySettings): Promise<Loaded> {
  const feed = feedFor(settings.origin, new AbortController().signal)
  return loadFirst(feed, settings).finally(() => feed.close?.())
}

function loadFirst(feed: Feed, settings: PolicySettings): Promise<Loaded & { tag: string }> {
  return naming(feed.name, async () => {
    const version = (await feed.poll(undefined)) ?? refuse('Nothing was found there.')
    return { ...(await load(version, settings)), tag: version.tag }
  })
}

async function load(version: Version, { bounds }: PolicySettings): Promise<Loaded> {
  const { files, placeOf, reads } = await version.open()
  const contents = contentsOf(files)
  return {
    policy: Object.assign(await loadPolicy(contents, bounds, placeOf), { reads }),
    digest: contents.digest,
    reads,
  }
}

class PolledPolicy implements PolicySource {
  readonly #feed: Feed
  readonly #settings: PolicySettings
  readonly #deps: Dependencies
  readonly #closing: AbortController
  readonly #polling: Promise<void>
  #loaded: Loaded
  /** The version last tried, whether it loaded or not. */
  #tried: string | undefined
  #error: string | undefined

  constructor(
    feed: Feed,
    first: Loaded & { tag: string },
    settings: PolicySettings,
    deps: Dependencies,
    closing: AbortController,
  ) {
    this.#feed = feed
    this.#loaded = first
    this.#tried = first.tag
    this.#settings = settings
    this.#deps = deps
    this.#closing = closing
    this.#polling = this.#keepPolling()
  }

  current(): OperatorPolicy {
    return this.#loaded.policy
  }

  status(): PolicyStatus {
    return { revision: this.#loaded.policy.revision, ...(this.#error !== undefined && { error: this.#error }) }
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await this.#feed.close?.()
    await this.#polling
  }

  async #keepPolling(): Promise<void> {
    const { signal } = this.#closing
    for (let polls = 1; !signal.aborted; polls++) {
      try {
        await sleep(this.#settings.pollMs, undefined, { signal, ref: false })
        if (this.#error !== undefined && polls % RETRY_POLLS === 0) this.#tried = undefined
        await naming(this.#feed.name, () => this.#poll())
      } catch (thrown) {
        if (!signal.aborted) this.#report(messageOf(thrown))
      }
    }
  }

  async #poll(): Promise<void> {
    const known = this.#tried
    // Forgotten if the poll fails, so that the error clears even when the same version comes back.
    this.#tried = undefined
    const version = await this.#feed.poll(known)
    this.#tried = version?.tag ?? known
    if (version) this.#swap(await load(version, this.#settings))
  }

  #swap(next: Loaded): void {
    if (this.#closing.signal.aborted) return
    const fields = { policy: this.#feed.name, revision: next.policy.revision }
    const changed = next.digest !== this.#loaded.digest
    if (changed || this.#error !== undefined) this.#deps.log.info(fields, 'reloaded the policy')
    this.#error = undefined
    if (!changed) return
    this.#loaded = next
    this.#deps.onReload()
  }

  #report(error: string): void {
    const { revision } = this.#loaded.policy
    if (error !== this.#error) this.#deps.log.error({ error, revision }, 'kept the last good policy')
    this.#error = error
  }
}

function feedFor(origin: PolicyOrigin, signal: AbortSignal): Feed {
  switch (origin.kind) {
    case 'dir':
      return folderFeed({ dir: origin.path, opa: origin.opa, signal })
    case 'file':
      return fileFeed(origin.path, origin.publicKeyFile)
    case 'url':
      return urlFeed(origin, signal)
  }
}
