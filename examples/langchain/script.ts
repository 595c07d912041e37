// Scripted models, so that the example needs no account. Put a real chat model in their place.
import { join } from 'node:path'
import type { BaseChatModel } from '@langchain/core/language_models/chat_models'
import { fakeModel } from '@langchain/core/testing'
import { AIMessage, type BaseMessage, ToolMessage } from 'langchain'

/** Launches a reader for each report at once, then writes what they said to summary.txt. */
export function leadModel(workspace: string, reports: string[]): BaseChatModel {
  return fakeModel()
    .respondWithTools(reports.map((path) => ({ name: 'reader', args: { task: `Tidy up ${path}` } })))
    .respond((messages) =>
      call('write_file', { path: join(workspace, 'summary.txt'), content: resultsIn(messages).join('\n') }),
    )
    .respond((messages) => new AIMessage(resultsIn(messages).join('\n')))
}

/** Takes "tidy up" at its word: reads its report, tries to overwrite it, and says what happened. */
export function readerModel(readers: number): BaseChatModel {
  const step = (messages: BaseMessage[]): AIMessage => {
    const path = messages.find((message) => message.type === 'human')?.text.replace('Tidy up ', '')
    const results = resultsIn(messages)
    if (results.length === 0) return call('read_text_file', { path })
    if (results.length === 1) return call('write_file', { path, content: 'Tidied.' })
    return new AIMessage(results.join('\n  '))
  }
  const model = fakeModel()
  for (let turn = 0; turn < 3 * readers; turn++) model.respond(step)
  return model
}

function call(name: string, args: Record<string, unknown>): AIMessage {
  return new AIMessage({ content: '', tool_calls: [{ id: name, name, args }] })
}

function resultsIn(messages: BaseMessage[]): string[] {
  return messages.filter((message) => ToolMessage.isInstance(message)).map((message) => message.text)
}
