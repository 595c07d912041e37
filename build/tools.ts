import { accessSync, constants } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT: string = fileURLToPath(new URL('..', import.meta.url))

export interface PinnedTool {
  /** The conda-forge package and version. */
  spec: string
  /** The program's file name, where it is not the tool's name. */
  program?: string
  /** Never taken from PATH, because only this version will do. */
  exact?: boolean
  /** Fetched only when it is named, since no test needs it. */
  onRequest?: boolean
  neededFor: string
}

export const TOOLS = {
  opa: { spec: 'opa=1.17.0', neededFor: 'the Rego tests and the comparisons of WASM with `opa eval`' },
  'valkey-server': { spec: 'valkey-server=9.1.0', neededFor: 'the tests of gateways that share Valkey' },
  'otel-tui': { spec: 'otel-tui=0.6.0', neededFor: "showing traces in the OpenTelemetry Collector's receiver" },
  regal: { spec: 'regal=0.39.0', neededFor: 'linting the Rego' },
  node24: { spec: 'nodejs=24.16.0', program: 'node', exact: true, neededFor: 'the tests that need Node 24' },
  helm: { spec: 'kubernetes-helm=4.2.0', neededFor: 'the tests of the Helm chart' },
  etcd: { spec: 'etcd=3.4.16', neededFor: 'installing the Helm chart on a real API server' },
  'kube-apiserver': { spec: 'kubernetes-server=1.34.3', neededFor: 'installing the Helm chart on a real API server' },
  kubectl: { spec: 'kubernetes-client=1.34.3', onRequest: true, neededFor: 'following the Kubernetes guide' },
  syft: { spec: 'syft=1.44.0', onRequest: true, neededFor: "a release's SBOM" },
} satisfies Record<string, PinnedTool>

export type ToolName = keyof typeof TOOLS

/** The folder that a pinned tool is fetched into. It names the version, so a new pin fetches afresh. */
export function toolPrefix(name: ToolName): string {
  return join(ROOT, '.tools', TOOLS[name].spec.replaceAll(/[= ]/g, '-'))
}

export function findProgram(program: string, folders: string[] = pathFolders()): string | undefined {
  return folders.map((folder) => join(folder, program)).find(isExecutable)
}

/** The pinned copy of a tool, else the one on PATH. */
export function findTool(name: ToolName): string | undefined {
  const tool: PinnedTool = TOOLS[name]
  return findProgram(tool.program ?? name, [join(toolPrefix(name), 'bin'), ...(tool.exact ? [] : pathFolders())])
}

export function requireTool(name: ToolName): string {
  const path = findTool(name)
  if (path) return path
  throw new Error(`${name} is missing. Install ${TOOLS[name].spec}, or run: npx tsx build/fetch-tools.ts ${name}`)
}

function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter(Boolean)
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return true
  } catch {
    return false
  }
}
