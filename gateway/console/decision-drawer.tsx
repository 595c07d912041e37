import type { JSX } from 'preact'
import type { EntryDetail, LinkView, ReasonView, RunPage } from '../observe/shapes.ts'
import { linkTo } from './address.ts'
import { Arguments } from './arguments.tsx'
import { useLive } from './live.ts'
import { Modal } from './modal.tsx'
import { ending, OutcomeMark, outcomeName } from './outcome.tsx'
import { InOrder, JsonText } from './text.tsx'
import { json, moment, plain } from './wording.ts'

export function DecisionDrawer({ id, page, onClose }: { id: string; page: RunPage; onClose(): void }): JSX.Element {
  const { data, error } = useLive<EntryDetail>(`console/entries/${id}`)
  const ofThisRun = data?.run_id === page.run.id
  return (
    <Modal kind="drawer" label="Decision" onClose={onClose}>
      <button type="submit" class="button close">
        Close
      </button>
      {data && ofThisRun && <Decision {...data} page={page} />}
      {!ofThisRun && <p class="quiet unloaded">{data ? 'This run has no such decision.' : (error ?? 'Loading…')}</p>}
    </Modal>
  )
}

function Decision({ entry, record, page }: EntryDetail & { page: RunPage }): JSX.Element {
  const { input = {}, result } = record
  const links = [...(input.chain ?? []), ...(input.launch ? [{ ...input.launch, ...input.launch_grants }] : [])]
  const reasons = [...(result?.reasons ?? []), ...(result?.warnings ?? [])]
  const approval = result?.approval?.id
  const details = record.admin ?? record.approval_ended
  const facts = {
    Time: moment(entry.at),
    Answer: ending(entry),
    'Tool needs': input.tool?.access,
    Effects: input.effects?.join(', '),
    Writes: input.writes?.join('\n'),
    Labels: input.labels?.join(', '),
    Arguments: input.arguments_digest,
    Decision: record.decision_id,
    Trace: record.trace_id,
    'Stock policy': record.bundles?.stock?.revision,
    'Your policy': record.bundles?.policy?.revision,
  }
  return (
    <>
      <p class={`line verdict ${entry.outcome}`}>
        <OutcomeMark entry={entry} /> {outcomeName(entry)}
      </p>
      <h2>
        <code>
          <InOrder text={plain(entry.action)} />
        </code>
      </h2>
      {reasons.map((reason, i) => (
        <div class={`reason ${entry.outcome === 'deny' && i < (result?.reasons.length ?? 0) ? 'deny' : 'ask'}`}>
          <code class="rule">{plain(reason.rule)}</code>
          <p>
            <InOrder text={plain(reason.message)} />
          </p>
          <p class="quiet">
            Imposed by <InOrder text={plain(imposer(reason, links, page))} />
          </p>
        </div>
      ))}
      {approval?.startsWith('ap-') && (
        <a class="link" href={linkTo({ approval })}>
          Approval {approval}
        </a>
      )}
      {links.length > 0 && <h3>From the user to this call</h3>}
      <ol class="chain">
        {input.instruction && (
          <li>
            <strong>{plain(page.run.user)}</strong>
            <blockquote dir="auto">{plain(input.instruction)}</blockquote>
          </li>
        )}
        {links.map((link, i) => (
          <ChainLink link={link} imposed={reasons.filter((it) => linkOf(it) === i)} />
        ))}
      </ol>
      {(input.arguments ?? details) !== undefined && (
        <>
          <h3>{details ? 'Details' : 'Arguments'}</h3>
          <Arguments value={input.arguments ?? details} />
        </>
      )}
      {record.shortened && <p class="quiet">This record is shortened here. The decision log has all of it.</p>}
      <h3>Record</h3>
      <dl class="pairs">
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>
                  <InOrder text={plain(value)} />
                </dd>
              </div>
            ),
        )}
      </dl>
      <details>
        <summary>As JSON</summary>
        <pre class="code">
          <JsonText text={json(record, 2)} />
        </pre>
      </details>
    </>
  )
}

function ChainLink({ link, imposed }: { link: LinkView; imposed: ReasonView[] }): JSX.Element {
  return (
    <li class={imposed.length > 0 ? 'imposed' : undefined}>
      <p class="line">
        <strong dir="auto">{plain(link.agent)}</strong>
        {link.type && <span class="type">{plain(link.type)}</span>}
        {imposed.length > 0 && (
          <span class="tag accent">imposed {[...new Set(imposed.map((it) => it.rule))].join(', ')}</span>
        )}
      </p>
      {link.task && <p dir="auto">{plain(link.task)}</p>}
      <p class="quiet">
        {link.grant ? (
          <code>
            grant <JsonText text={json(link.grant)} />
          </code>
        ) : (
          'States no grant'
        )}
      </p>
      {link.self_grant && (
        <p class="quiet">
          <code>
            self_grant <JsonText text={json(link.self_grant)} />
          </code>
        </p>
      )}
    </li>
  )
}

function linkOf({ source = '' }: ReasonView): number {
  return Number(/^chain\[(\d+)\]/.exec(source)?.[1] ?? -1)
}

/** A reason's `source`, in words. */
function imposer(reason: ReasonView, links: LinkView[], { run, agents, narrowings }: RunPage): string {
  const { source } = reason
  const link = links[linkOf(reason)]
  const narrowing = narrowings.find(({ id }) => source === `narrowing ${id}`)
  if (reason.rule === 'revoked') {
    const path = JSON.stringify(links.slice(0, linkOf(reason) + 1).map(({ agent }) => agent))
    const by = link ? agents.find((it) => JSON.stringify(it.path) === path)?.revoked_by : run.revoked_by
    return by ? `${by}, who revoked ${link?.agent ?? 'the run'}` : `the end of ${link?.agent ?? 'the run'}`
  }
  if (narrowing?.words) return `the user's words (${source}): “${narrowing.words}”`
  if (link) return `the delegation to ${link.agent} (${source})`
  if (narrowing) return `${source}: ${JSON.stringify(narrowing.grant)}`
  if (source === undefined) return 'the gateway itself'
  if (/^(agents|subagents|handoffs|flows|results|pins)\b/.test(source)) return `${source} in remit.yaml`
  return { policy: 'your Rego policy', catalogue: "the upstream's list of tools" }[source] ?? source
}
