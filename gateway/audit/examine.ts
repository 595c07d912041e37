// Finds the sensitive data in what an action carries, and makes from it what the record keeps.
import { digestOf } from '../json/digest.ts'
import { parseExact, stringifyExact } from '../json/exact.ts'
import { type Action, type Arguments, argumentsOf, type UnreadAction } from '../model/action.ts'
import type { Finding } from '../model/finding.ts'
import { isLarge, offload } from '../model/offload.ts'
import { type ArgumentsMode, type Inspection, type LoggedArguments, Masker } from './masker.ts'
import { shorten } from './shorten.ts'

export interface RecordSettings {
  arguments: ArgumentsMode
  /** The most bytes of a call's arguments that a record keeps. */
  max_arguments: number
}

export interface Examined {
  /** Of a call's arguments, or of a launch's `{ task, context }`. */
  inspection: Inspection
  logged?: LoggedArguments & { cut?: string[] }
}

/** The paths in the arguments that a rule reads. They are asked for only when something has to be cut. */
type ReadPaths = () => string[][]

const MAX_POINTER = 512

/** A large action is examined in the worker thread, and only then is the answer a promise. */
export function examine(
  action: Action | UnreadAction,
  masker: Masker,
  settings: RecordSettings,
  read: ReadPaths,
): Examined | Promise<Examined> {
  if (action.kind === 'launch') {
    const handed = { task: action.link.task, context: action.context }
    if (!isLarge(action.request)) return { inspection: masker.inspect(handed) }
    return inWorker(stringifyExact(handed), true, masker, settings, [])
  }
  const args = argumentsOf(action)
  if (!args) return { inspection: masker.inspect(undefined) }
  if (isLarge(args.json)) return inWorker(args.json, false, masker, settings, read())
  return examineArguments(args, masker, settings, read)
}

/** The worker's side. It answers in text, which crosses to the serving thread without being built there. */
export function examineText(
  json: string,
  isLaunch: boolean,
  literals: readonly string[],
  settings: RecordSettings,
  read: string[][],
): { brief: string; masked?: string } {
  const masker = new Masker(settings.arguments, literals)
  const value = JSON.parse(json)
  const examined: Examined = isLaunch
    ? { inspection: masker.inspect(value) }
    : examineArguments({ value, json }, masker, settings, () => read)
  const { findings, masked, maskedPointers } = examined.inspection
  const inspection = { findings: findings.map(clipFinding), maskedPointers: maskedPointers.map(clipPointer) }
  return {
    brief: stringifyExact({ ...examined, inspection }),
    masked: maskedPointers.length > 0 ? stringifyExact(masked) : undefined,
  }
}

async function inWorker(
  json: string,
  isLaunch: boolean,
  { literals }: Masker,
  { arguments: mode, max_arguments }: RecordSettings,
  read: string[][],
): Promise<Examined> {
  const settings = { arguments: mode, max_arguments }
  const job = offload<typeof examineText>('audit/examine.js', 'examineText', json, isLaunch, literals, settings, read)
  const { brief, masked = json } = await job
  const examined: Examined = parseExact(brief)
  // Only a call that is held for a person needs the whole of it.
  Object.defineProperty(examined.inspection, 'masked', { get: () => parseExact(masked) })
  return examined
}

function examineArguments(args: Arguments, masker: Masker, settings: RecordSettings, read: ReadPaths): Examined {
  const inspection = masker.inspectArguments(args)
  const logged = masker.arguments(args, inspection)
  // A character takes at most three bytes, and a mask at most as much again, so most calls need no closer look.
  if (args.json.length * 6 <= settings.max_arguments) return { inspection, logged }
  const fields = { ...logged.fields, findings: logged.fields.findings.map(clipFinding) }
  const masked = logged.masked?.map(clipPointer)
  const { value, cut } = shorten(fields.arguments, settings.max_arguments, '/input/arguments', read())
  if (cut.length === 0) return { inspection, logged: { ...logged, fields, masked } }
  const shortened = { ...fields, arguments: value, arguments_digest: `sha256:${digestOf(args.json)}` }
  return { inspection, logged: { fields: shortened, masked, cut } }
}

function clipFinding(finding: Finding): Finding {
  return { ...finding, pointer: clipPointer(finding.pointer) }
}

/** A key may be of any length, so a long pointer gives way to that of an ancestor. */
function clipPointer(pointer: string): string {
  return pointer.length > MAX_POINTER ? pointer.slice(0, pointer.lastIndexOf('/', MAX_POINTER)) : pointer
}
