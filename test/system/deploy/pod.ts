// Does a kubelet's part with a rendered pod: makes its volumes, and runs its containers as their specs say.
import { randomUUID } from 'node:crypto'
import { chmodSync, existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Wait } from 'testcontainers'
import { vi } from 'vitest'
import { Container, volume } from './image.ts'

export class Pod {
  #rendered
  #secrets
  #folders = new Map()

  /** `secrets` maps a Secret's name to its keys and their text. */
  constructor(rendered, secrets) {
    this.#secrets = secrets
    for (const { name } of rendered.pod.volumes) this.#folders.set(name, volume())
    this.update(rendered)
  }

  /** The folder on this machine that stands for a volume. */
  folder(name) {
    return this.#folders.get(name)
  }

  /** What follows an upgrade: new contents in the volumes of a pod that keeps running. */
  update(rendered, secrets = this.#secrets) {
    this.#rendered = rendered
    this.#secrets = secrets
    for (const { name, configMap, secret, emptyDir } of rendered.pod.volumes) {
      if (emptyDir) continue
      const files = configMap ? (rendered.find('ConfigMap', configMap.name).data ?? {}) : secrets[secret?.secretName]
      if (!files) throw new Error(`The volume ${name} has no source`)
      project(this.folder(name), files)
    }
  }

  /** Resolves when the startup probe passes, which is when the agent would start. */
  async startGateway() {
    const container = await this.#start(this.#rendered.gateway, Wait.forLogMessage('"msg":"listening"'))
    const ready = async () => {
      if (!(await this.probe('startupProbe')).ok) throw new Error(`It is not ready:\n${container.output()}`)
    }
    await vi.waitFor(ready, { timeout: 60_000, interval: 250 })
    return container
  }

  /** A Job's init container. Its termination message is written to the file given. */
  runStartCheck(file) {
    const [check] = this.#rendered.pod.initContainers
    const args = check.args.map((it) => it.replace('/dev/termination-log', file))
    return this.#start({ ...check, args }, Wait.forOneShotStartup())
  }

  runAgent() {
    return this.#start(this.#rendered.agent, Wait.forOneShotStartup())
  }

  probe(name) {
    const { port, path } = this.#rendered.gateway[name].httpGet
    return fetch(`http://127.0.0.1:${port}${path}`, { headers: { connection: 'close' } })
  }

  #start({ command, args = [], env = [], volumeMounts = [], securityContext }, wait) {
    const textOf = ({ value, valueFrom: { secretKeyRef: ref } = {} }) => value ?? this.#secrets[ref.name][ref.key]
    const mountOf = ({ name, mountPath, readOnly }) => ({
      source: this.folder(name),
      target: mountPath,
      mode: readOnly ? 'ro' : 'rw',
    })
    const container = new Container()
    if (command) container.withEntrypoint(command)
    return container
      .withCommand(args)
      .withEnvironment(Object.fromEntries(env.map((it) => [it.name, textOf(it)])))
      .withBindMounts(volumeMounts.map(mountOf))
      .withSecurityContext(securityContext)
      .withWaitStrategy(wait)
      .start()
  }
}

/** As Kubernetes lays out a ConfigMap or Secret: each file is a link through `..data`, which is swapped at once. */
function project(folder, files) {
  const version = `..${randomUUID()}`
  mkdirSync(join(folder, version))
  chmodSync(join(folder, version), 0o755)
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, version, name), text)
    chmodSync(join(folder, version, name), 0o644)
  }
  symlinkSync(version, join(folder, '..data_tmp'))
  renameSync(join(folder, '..data_tmp'), join(folder, '..data'))
  for (const name of Object.keys(files))
    if (!existsSync(join(folder, name))) symlinkSync(join('..data', name), join(folder, name))
}
