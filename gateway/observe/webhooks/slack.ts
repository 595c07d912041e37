// A message for Slack's incoming webhooks. Whatever an agent or user wrote goes in `plain_text`, which Slack does not
// parse. The fallback `text` is always parsed, so it holds only Remit's own words.
import { stringifyExact } from '../../json/exact.ts'
import type { Approval } from '../../model/approval.ts'
import { showInvisible } from '../../model/invisible.ts'

/** Slack refuses a section of more than 3,000 characters. */
const MAX_SECTION = 2900
const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' }

export function slackMessage({ data }: { data: Approval & { url: string } }): object {
  const { id, status, agent, action, by, reason, url } = data
  const title = status === 'pending' ? `Approval ${id} is waiting` : `Approval ${id} was ${status}`
  const asked = [
    data.instruction && `${data.user} said: ${data.instruction}`,
    data.task && `The agent's task: ${data.task}`,
    data.arguments !== undefined && stringifyExact(data.arguments, 2),
    data.reasons.map(({ message }) => message).join('\n'),
  ]
  const answered = [by && `By ${by}${reason ? `: ${reason}` : ''}`]
  const texts = [`${agent.join(' › ')} asks for ${action}`, ...(status === 'pending' ? asked : answered)]
  const link = `<${url}|${status === 'pending' ? 'Read it in full, and answer' : 'Open it'}>`
  return {
    text: `${title}: ${url}`,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: { type: 'plain_text', text: title } },
      ...texts.flatMap((text) => (text ? [section(text)] : [])),
      { type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } },
    ],
  }
}

function section(text: string): object {
  const escaped = showInvisible(text.slice(0, MAX_SECTION + 1)).replace(/[&<>]/g, (it) => ESCAPES[it] ?? it)
  const cut = `${escaped.slice(0, MAX_SECTION).replace(/&\w*$/, '').toWellFormed()}… (cut short)`
  return {
    type: 'section',
    text: { type: 'plain_text', text: escaped.length > MAX_SECTION ? cut : escaped, emoji: false },
  }
}
