import { readFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import { type Files, unpack } from '../bundle/archive.ts'
import { digestOf } from '../bundle/contents.ts'
import { ENTRYPOINTS } from '../load.ts'
import { refuse } from '../refusal.ts'
import { describeFailure } from './diagnostics.ts'
import { isTest, type Sources } from './folder.ts'
import { inWorkspace, requireCurrentOpa, type Toolchain, type Workspace } from './opa.ts'

export const INPUT_SCHEMA: string = fileURLToPath(
  new URL('../../../../policies-rego/input.schema.json', import.meta.url),
)

export interface Compiled {
  /** A standard OPA bundle's files. */
  files: Files
  /** The paths in `input` that the rules may read. */
  reads: string[][]
}

/** The policy that is added to a folder which judges only results. */
const ALLOW_ALL = 'package remit.policy\n\nallow := true\n'

const refsSchema = z
  .array(z.array(z.object({ value: z.unknown() }).transform(({ value }) => String(value))))
  .default([])
const dependenciesSchema = z.object({ base: refsSchema, virtual: refsSchema })

/** Checks the Rego against the input's schema, and compiles it without its tests. */
export function compile(all: Sources, toolchain: Toolchain, revision?: string): Promise<Compiled> {
  const sources: Sources = new Map([...all].filter(([name]) => !isTest(name)))
  if (![...sources.keys()].some((name) => name.endsWith('.rego'))) {
    refuse('It holds no .rego file, tests aside. `remit policy init` writes one.')
  }
  return inWorkspace(sources, toolchain, async (workspace) => {
    await succeed(workspace, toolchain, 'check', '--format', 'json', '--schema', INPUT_SCHEMA, '.')
    const { rules, reads } = await surveyPackage(workspace, toolchain, 'policy')
    const mentionsResult = [...sources.values()].some((it) => /^\s*package\s+remit\W+result\b/m.test(it.toString()))
    const result = mentionsResult ? (await surveyPackage(workspace, toolchain, 'result')).rules : new Set<string>()
    const judgesResults = result.has('deny') || result.has('label')
    if (mentionsResult && !judgesResults) refuse('package remit.result has neither a `deny` nor a `label` rule.')
    if (rules.size === 0 && judgesResults) await workspace.write('remit.allow.rego', ALLOW_ALL)
    else if (rules.size === 0) refuse('No rule is in `package remit.policy`, the package that the gateway consults.')
    else if (!rules.has('allow')) {
      refuse('package remit.policy has no `allow` rule, so it would deny everything. Add: default allow := true')
    }

    await workspace.write('remit.entry.rego', wrapper(rules, judgesResults))
    const entrypoints = [
      ENTRYPOINTS.package,
      ENTRYPOINTS.verdict,
      ...(rules.has('hidden') ? [ENTRYPOINTS.hidden] : []),
      ...(judgesResults ? [ENTRYPOINTS.resultPackage, ENTRYPOINTS.result] : []),
    ]
    const files = await buildWasm(workspace, toolchain, entrypoints, revision ?? digestOf([...sources].flat()))
    return { files, reads }
  })
}

/** The names of the rules in `package remit.<name>`, and the paths in `input` that they may read. */
async function surveyPackage(
  workspace: Workspace,
  toolchain: Toolchain,
  name: string,
): Promise<{ rules: Set<string | undefined>; reads: string[][] }> {
  const path = `data.remit.${name}`
  const listed = await succeed(workspace, toolchain, 'deps', '--format', 'json', '--data', '.', path)
  const { base, virtual } = dependenciesSchema.parse(JSON.parse(listed))
  return {
    rules: new Set(virtual.filter((ref) => ref.slice(0, 3).join('.') === path).map((ref) => ref[3])),
    reads: base.filter(([root]) => root === 'input').map((ref) => ref.slice(1)),
  }
}

export async function buildWasm(
  workspace: Workspace,
  toolchain: Toolchain,
  entrypoints: string[],
  revision = '',
): Promise<Files> {
  const flags = [...entrypoints.map((name) => `--entrypoint=${name}`), `--revision=${revision}`]
  await succeed(workspace, toolchain, 'build', '--target', 'wasm', '--output', workspace.output, ...flags, '.')
  return unpack(await readFile(workspace.output))
}

async function succeed(workspace: Workspace, { dir }: Toolchain, ...args: string[]): Promise<string> {
  const result = await workspace.run(...args)
  if (result.ok) return result.stdout
  await requireCurrentOpa(workspace)
  refuse(`It does not compile.\n${describeFailure(result, dir)}`)
}

/** Evaluating the whole package would compute and print every helper rule on each call. */
function wrapper(rules: Set<string | undefined>, judgesResults: boolean): string {
  const select = (from: string, ...names: string[]): string =>
    `{${names.map((name) => `"${name}": [value | value := data.remit.${from}.${name}]`).join(', ')}}`
  const hidden = rules.has('hidden') ? `\nhidden := ${select('policy', 'hidden')}\n` : ''
  const result = judgesResults ? `\nresult := ${select('result', 'deny', 'label')}\n` : ''
  return `package remit.entry\n\nverdict := ${select('policy', 'allow', 'deny', 'ask', 'warn')}\n${hidden}${result}`
}
