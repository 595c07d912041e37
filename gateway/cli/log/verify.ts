import { type Verification, Verifier } from '../../audit/verifier.ts'
import { type PublicKey, parseKeySet } from '../../caller/key-set.ts'
import { readTextFile } from '../../config/text-file.ts'
import { messageOf, RemitError } from '../../model/errors.ts'
import { plural } from '../../model/text.ts'
import type { JsonOptions } from '../options.ts'
import { oneLine, print, printJson } from '../output.ts'
import { type ReadOptions, readLogs } from './files.ts'

interface VerifyOptions extends ReadOptions, JsonOptions {
  key?: string
  allowOpen?: boolean
  allowPartial?: boolean
}

export async function verify(named: string[], options: VerifyOptions): Promise<void> {
  const keys = options.key === undefined ? undefined : readKeys(options.key)
  const { files, lines } = await readLogs(named, options)
  const verifier = new Verifier({ keys, allowOpen: options.allowOpen, allowPartial: options.allowPartial })
  for await (const batch of lines) if (!batch.every((line) => verifier.add(line))) break
  const found = verifier.finish()
  const ok = !found.problem && found.records > 0
  if (!ok) process.exitCode = 1
  if (options.json) printJson({ ok, seals_checked: keys !== undefined, ...found })
  else for (const line of report(found, files, keys !== undefined)) print(oneLine(line))
}

function readKeys(file: string): PublicKey[] {
  const text = readTextFile(file)
  try {
    return parseKeySet(text)
  } catch (error) {
    throw new RemitError('invalid-key', `--key ${file}: ${messageOf(error)}. \`remit log key\` prints the keys to use.`)
  }
}

function* report(found: Verification, files: string[], keyed: boolean): Generator<string> {
  const { records, chains, seals, unsealed, open, torn, problem } = found
  for (const { file, line, last } of torn) {
    yield `${file}:${line}: ${last ? 'The last line' : 'This line'} is torn, as a crash or a full disk leaves it.`
  }
  if (problem) {
    yield `${problem.file}:${problem.line}: ${problem.message}`
    yield `FAILED${problem.chain ? `, in chain ${problem.chain}` : ''}.`
  } else if (records === 0) {
    yield `FAILED: there is no record in ${files.join(', ')}.`
  } else {
    yield `OK: ${plural(records, 'record')} in ${plural(chains, 'chain')}${keyed ? `, ${plural(seals, 'good seal')}` : ''}.`
    if (!keyed) yield 'Seals were not checked, so a rewritten or shortened file would pass. Add --key to check them.'
    else if (open > 0)
      yield `Not vouched for: ${plural(unsealed, 'unsealed record')}, in ${plural(open, 'open chain')}.`
  }
}
