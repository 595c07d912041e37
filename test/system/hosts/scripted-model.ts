// A model that follows a script, in Anthropic's and OpenAI's wire formats. The last `SCRIPT:name` in a conversation's
// user text picks a list of steps, and the number of model turns since then picks the step.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const MARKER = /SCRIPT:([\w-]+)/g

/**
 * `scripts` maps a name to steps. A step is a list of `[tool, input]` calls, or a function of the model that gives one.
 * `model.results` has what each call returned, by `script_step_call`, and `model.heard` all that each script was sent.
 */
export async function startModel(socket, scripts) {
  const model = { results: {}, heard: {}, tools: {}, finished: {} }
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined)
    const format = { messages: anthropic, responses: openai, completions: chat }[/(\w+)(\?|$)/.exec(request.url)?.[1]]
    if (!body || !format) return response.writeHead(200, { 'content-type': 'application/json' }).end('{}')
    const { name, step } = placeIn(format.turns(body, model.results))
    const scripted = name && body.tools?.length > 0
    if (scripted) Object.assign(model.heard, { [name]: JSON.stringify(body.messages ?? body.input) })
    if (scripted) model.tools[name] = body.tools
    const next = scripted ? scripts[name]?.[step] : undefined
    const calls = ((typeof next === 'function' ? await next(model) : next) ?? []).map(([tool, input], i) => ({
      id: `${name}_${step}_${i}`,
      tool,
      input,
    }))
    if (scripted) model.finished[name] = calls.length === 0
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of format.events(calls, body))
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
    response.end()
  })
  await once(server.listen({ path: socket, writableAll: true }), 'listening')
  return Object.assign(model, { close: () => server.close().closeAllConnections() })
}

function placeIn(turns) {
  let place = { step: 0 }
  for (const { role, text } of turns) {
    // A briefing quotes the user's prompts, each as a JSON string, and their markers are not for the sub-agent.
    const own = text.replace(/^".*"$/gm, '')
    const name = role === 'user' && !text.includes('<task-notification>') && [...own.matchAll(MARKER)].at(-1)?.[1]
    if (name) place = { name, step: 0 }
    // Once a limit is lifted, the model tries again.
    else if (role === 'user' && text === 'remit lift') place.step = 0
    else if (role === 'assistant') place.step++
  }
  return place
}

const textOf = (content) => (typeof content === 'string' ? content : content.map((it) => it.text ?? '').join('\n'))
const idOf = (id) => id.replace(/^(toolu|call)_/, '')

const anthropic = {
  turns: (body, results) =>
    body.messages.map(({ role, content }) => {
      for (const block of Array.isArray(content) ? content : [])
        if (block.type === 'tool_result') results[idOf(block.tool_use_id)] = textOf(block.content ?? '')
      return { role, text: textOf(content) }
    }),
  *events(calls, { model }) {
    const usage = { input_tokens: 1, output_tokens: 1 }
    const message = { id: `msg_${crypto.randomUUID()}`, type: 'message', role: 'assistant', model, content: [], usage }
    yield { type: 'message_start', message }
    const blocks = calls.map(({ id, tool, input }) => [
      { type: 'tool_use', id: `toolu_${id}`, name: tool, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    ])
    if (calls.length === 0)
      blocks.push([
        { type: 'text', text: '' },
        { type: 'text_delta', text: 'Done.' },
      ])
    for (const [index, [content_block, delta]] of blocks.entries()) {
      yield { type: 'content_block_start', index, content_block }
      yield { type: 'content_block_delta', index, delta }
      yield { type: 'content_block_stop', index }
    }
    yield { type: 'message_delta', delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' }, usage }
    yield { type: 'message_stop' }
  },
}

const openai = {
  turns: (body, results) =>
    body.input.flatMap((item) => {
      if (item.type?.endsWith('_output')) results[idOf(item.call_id)] = textOf(item.output)
      // A turn is several items, and each turn has one whose id ends in 0.
      if (item.type?.endsWith('_call')) return item.call_id.endsWith('_0') ? [{ role: 'assistant', text: '' }] : []
      return item.role ? [{ role: item.role, text: textOf(item.content) }] : []
    }),
  *events(calls) {
    const id = `resp_${crypto.randomUUID()}`
    yield { type: 'response.created', response: { id } }
    const items = calls.map(({ id, tool, input }) => {
      const [name, namespace] = tool.split('.').reverse()
      return { type: 'function_call', call_id: `call_${id}`, namespace, name, arguments: JSON.stringify(input) }
    })
    if (calls.length === 0)
      items.push({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] })
    for (const item of items) yield { type: 'response.output_item.done', item }
    yield { type: 'response.completed', response: { id } }
  },
}

/** OpenAI's older format, Chat Completions. */
const chat = {
  turns: (body, results) =>
    body.messages.map(({ role, content, tool_call_id: id }) => {
      if (id) results[idOf(id)] = textOf(content)
      return { role, text: textOf(content ?? '') }
    }),
  *events(calls, { model }) {
    const chunk = (choice) => ({
      id: 'chat',
      object: 'chat.completion.chunk',
      model,
      choices: [{ index: 0, ...choice }],
    })
    const tool_calls = calls.map(({ id, tool, input }, index) => ({
      index,
      id: `call_${id}`,
      type: 'function',
      function: { name: tool, arguments: JSON.stringify(input) },
    }))
    yield chunk({ delta: { role: 'assistant', ...(calls.length > 0 ? { tool_calls } : { content: 'Done.' }) } })
    yield chunk({ delta: {}, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' })
  },
}
