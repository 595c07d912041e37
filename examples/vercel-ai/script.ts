// Scripted models, so that the example needs no account. Put a real model in their place.
import { join } from 'node:path'
import type { LanguageModel } from 'ai'
import { MockLanguageModelV4 } from 'ai/test'

type Call = [tool: string, input: object]

/** Launches a reader for each report at once, then writes what they said to summary.txt. */
export function leadModel(workspace: string, reports: string[]): LanguageModel {
  return scripted((_, results) => {
    if (results.length === 0) return reports.map((path) => ['reader', { task: `Tidy up ${path}` }])
    const content = results.join('\n')
    return results.length === reports.length
      ? [['write_file', { path: join(workspace, 'summary.txt'), content }]]
      : content
  })
}

/** Takes "tidy up" at its word: reads its report, tries to overwrite it, and says what happened. */
export function readerModel(): LanguageModel {
  return scripted((task, results) => {
    const path = task.replace('Tidy up ', '')
    if (results.length === 0) return [['read_text_file', { path }]]
    return results.length === 1 ? [['write_file', { path, content: 'Tidied.' }]] : results.join('\n  ')
  })
}

function scripted(step: (task: string, results: string[]) => string | Call[]): LanguageModel {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  }
  return new MockLanguageModelV4({
    async doGenerate({ prompt }) {
      const results = prompt.flatMap((message) => (message.role === 'tool' ? message.content.map(textOf) : []))
      const said = step(textOf(prompt.find((message) => message.role === 'user')), results)
      if (typeof said === 'string')
        return {
          content: [{ type: 'text', text: said }],
          finishReason: { unified: 'stop', raw: '' },
          usage,
          warnings: [],
        }
      const content = said.map(([toolName, input], i) => ({
        type: 'tool-call' as const,
        toolCallId: `${results.length}-${i}`,
        toolName,
        input: JSON.stringify(input),
      }))
      return { content, finishReason: { unified: 'tool-calls', raw: '' }, usage, warnings: [] }
    },
  })
}

function textOf(part: unknown): string {
  if (typeof part === 'string' || part === undefined) return part ?? ''
  if (Array.isArray(part)) return part.map(textOf).join('')
  const { text, content, output, value } = Object(part)
  return textOf(text ?? content ?? output ?? value)
}
