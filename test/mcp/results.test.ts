import { describe, expect, test } from 'vitest'
import { folder, opa, rego } from '../policy/support.ts'
import { CARD, SECRET, starter, tally, times } from '../runs/support.ts'
import { remit } from '../support/cli.ts'
import { connect, decisionOf, post, tryTool } from '../support/mcp.ts'
import { event, openStream, reply, TOOLS } from '../support/mock-upstream.ts'

const EMAIL = 'ada.lovelace@analytical.org'
const text = (it) => ({ content: [{ type: 'text', text: it }] })
const base64 = (it) => Buffer.from(it).toString('base64')

/** The mock answers each call or read with the message in `answer.with`, or lets that function answer. */
async function start(settings, tools = TOOLS) {
  const answer = {}
  const handle = (message, response) => {
    if (!['tools/call', 'resources/read'].includes(message?.method) || message.params.name === 'write') return false
    if (typeof answer.with !== 'function') return reply(response, { id: message.id, ...answer.with })
    answer.with(response, message.id)
    return true
  }
  const { gateway, mock } = await starter()(settings, { mock: { tools, handle } })
  const run = await gateway.startRun()
  const get = (given, method = 'tools/call') => {
    answer.with = given
    return post(gateway, 'mock', run, { id: 1, method, params: { name: 'read', uri: 'file:///a' } })
  }
  const screening = () => gateway.records().findLast((it) => it.outcome_of).screening
  return { gateway, mock, run, answer, get, screening }
}

test('a class to redact is taken out of text, structure, resources and errors, and all else keeps its digits', async () => {
  const { gateway, get, screening } = await start({ results: { secret: 'redact', email: 'observe' } })
  const image = { type: 'image', mimeType: 'image/png', data: SECRET }
  const content = [{ type: 'text', text: `${SECRET} for ${EMAIL}` }, image]
  const { message } = await get({ result: { content, structuredContent: { deep: [{ token: SECRET }] } } })
  expect(message.result).toEqual({
    content: [{ type: 'text', text: `[masked:secret] for ${EMAIL}` }, image],
    structuredContent: { deep: [{ token: '[masked:secret]' }] },
  })
  expect(screening()).toMatchObject({
    action: 'redacted',
    findings: expect.arrayContaining([{ class: 'email', pointer: '/content/0/text' }]),
  })

  const read = await get(
    { result: { contents: [{ uri: `https://x.example/?token=${SECRET}`, blob: base64(`key ${SECRET}`) }] } },
    'resources/read',
  )
  expect(read.message.result.contents).toEqual([
    { uri: 'https://x.example/?token=masked-secret', blob: base64('key [masked:secret]') },
  ])

  const error = { code: -32000, message: `bad ${SECRET}`, data: { sent: SECRET } }
  const masked = { code: -32000, message: 'bad [masked:secret]', data: { sent: '[masked:secret]' } }
  expect((await get({ error })).message.error).toEqual(masked)
  const json = { 'content-type': 'application/json' }
  const rejected = await get((response, id) =>
    response.writeHead(500, json).end(JSON.stringify({ jsonrpc: '2.0', id, error })),
  )
  expect([rejected.status, rejected.message.error]).toEqual([500, masked])

  const raw = (members) => (response) =>
    response.writeHead(200, json).end(`{"jsonrpc":"2.0","id":1,"result":{${members}}}`)
  expect((await get(raw(`"a":"${SECRET}","n":[1.0,1234567890123456781]`))).text).toContain(
    '"n":[1.0,1234567890123456781]',
  )
  expect((await get(raw(`"a":"${SECRET}","a":"clean"`))).text).not.toContain(SECRET)
  expect((await get(raw(' "a" : "\\u0041" '))).text).toContain('{ "a" : "\\u0041" }')
  expect(gateway.logText()).not.toContain(SECRET)
})

test('a stream is screened, its notifications too, and so is a large result', async () => {
  const { get } = await start({ results: { secret: 'redact', card: 'block' } })
  const streamed = await get((response, id) => {
    const progress = event({
      method: 'notifications/progress',
      params: { progressToken: 1, progress: 1, message: CARD },
    })
    openStream(response).end(progress + event({ id, result: text(`${'word '.repeat(20_000)}${SECRET}`) }))
  })
  expect(streamed.messages[0].params.message).toBe('[masked:card]')
  expect(streamed.message.result.content[0].text).toMatch(/word \[masked:secret\]$/)
})

test('a withheld result says that the call took effect, and observe mode only logs it', async () => {
  const { get, mock, screening } = await start({ results: { card: 'block' } })
  const { message, text: whole } = await get({ result: text(CARD) })
  expect(message.result.content[0].text).toMatch(/\[sensitive-result\] The call did take effect/)
  expect([message.result.isError, whole.includes(CARD), mock.got().length]).toEqual([true, false, 1])
  expect(screening()).toMatchObject({ action: 'withheld', reasons: [{ source: 'results.card' }] })
  const resource = await get({ result: { contents: [{ uri: 'file:///a', text: CARD }] } }, 'resources/read')
  expect(decisionOf(resource.message).reasons[0].rule).toBe('sensitive-result')

  const observing = await start({ results: { card: 'block' }, observe: ['sensitive-result'] })
  expect((await observing.get({ result: text(CARD) })).message.result).toEqual(text(CARD))
  expect(observing.screening()).toMatchObject({ action: 'passed', reasons: [{ rule: 'sensitive-result' }] })
})

test('the log shows a withheld result under the run and agent of its call', async () => {
  const { gateway, get } = await start({ results: { card: 'block' } })
  await get({ result: text(CARD) })
  const show = async (...flags) => (await remit(['log', 'show', ...flags], { cwd: gateway.dir })).stdout
  expect(await show('--user', 'user-17', '--outcome', 'deny')).toMatch(/ main {2}result withheld/)
  expect(await show('--tree')).not.toContain('no valid token')
})

test("a redacted result satisfies the official client's check of its schema", async () => {
  const properties = {
    to: { type: 'string', format: 'email' },
    card: { type: 'integer' },
    hint: { type: 'string', pattern: '^ghp_' },
  }
  const tool = (name, required) => ({ ...TOOLS[0], name, outputSchema: { type: 'object', properties, required } })
  const results = { secret: 'redact', card: 'redact', email: 'redact' }
  const { gateway, run, answer } = await start({ results }, [tool('lenient', ['to', 'card']), tool('strict', ['hint'])])
  answer.with = {
    result: { ...text('ok'), structuredContent: { to: EMAIL, card: Number(CARD.replaceAll(' ', '')), hint: SECRET } },
  }
  const client = await connect(gateway, 'mock', run)
  await client.listTools()
  expect((await client.callTool({ name: 'lenient' })).structuredContent).toEqual({
    to: 'masked@masked.invalid',
    card: 0,
  })
  const strict = await client.callTool({ name: 'strict' })
  expect([strict.structuredContent, strict.content[1].text]).toEqual([
    undefined,
    expect.stringContaining('did take effect'),
  ])
})

test("an upstream's own label is held before its result leaves, and can only add", async () => {
  const { gateway, mock, run, get } = await start({ flows: [{ after: ['private'], tools: ['mock/write'] }] })
  const labelled = (ifc) => ({ result: { ...text('x'), _meta: { ifc } } })
  await get(labelled({ confidentiality: ['public'], integrity: 'untrusted' }))
  expect(await tryTool(gateway, run, 'write')).toBe('allow')
  await get(labelled({ confidentiality: 'private', integrity: 'trusted' }))
  await get(labelled({ confidentiality: 'public', integrity: 'trusted' }))
  expect(await tryTool(gateway, run, 'write')).toBe('flow-not-allowed')
  expect(gateway.decisions('tool').at(-1).input.labels).toEqual(['private', 'untrusted'])
  expect(mock.got().filter((it) => it.message.params.name === 'write')).toHaveLength(1)
})

describe.skipIf(!opa)("the operator's Rego", () => {
  const policy = (files) => ({ policy: { dir: folder(files), opa, timeout: '10s' } })

  test('withholds and labels results in remit.result, which sees the call', async () => {
    const rules = `package remit.result

deny contains $"{input.tool.name} found a draft." if contains(json.marshal(input.result), "DRAFT")

label contains "hr" if contains(input.result.content[_].text, "salary")
`
    const files = {
      'result.rego': rules,
      'policy.rego': rego('deny contains {"rule": "no-hr"} if "hr" in input.labels'),
    }
    const { gateway, run, get } = await start(policy(files))
    for (const answer of [{ result: text('DRAFT salary') }, { error: { code: 1, message: 'DRAFT' } }])
      expect(decisionOf((await get(answer)).message).reasons).toMatchObject([
        { rule: 'sensitive-result', message: 'read found a draft.' },
      ])
    expect((await get({ result: text('a salary') })).message.result).toEqual(text('a salary'))
    expect(await tryTool(gateway, run, 'write')).toBe('no-hr')
  })

  test("counts the run's calls exactly, even in parallel", async () => {
    const { gateway, mock, run } = await start(
      policy({ 'policy.rego': rego('deny contains {"rule": "enough"} if input.calls["mock/write"] >= 3') }),
    )
    const agents = [run, await run.delegate({ grant: { access: 'write' } })]
    expect(tally(await times(10, (i) => tryTool(gateway, agents[i % 2], 'write')))).toEqual({ allow: 3, enough: 7 })
    expect(mock.got()).toHaveLength(3)
  })
})
