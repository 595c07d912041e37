// A user's program. Its arguments are the Agent SDK's path, the prompt and, to go through Remit, the run's grant.
import { readFileSync } from 'node:fs'
import { remitOptions } from 'remit-gateway/claude-agent-sdk'
import { Orchestrator } from 'remit-gateway/orchestrator'

const [sdk, prompt, grant] = process.argv.slice(2)
const { query } = await import(sdk)
const readJson = (name) => JSON.parse(readFileSync(`${process.env.HOME}/${name}`, 'utf8'))

let options = { model: 'claude-haiku-4-5', permissionMode: 'bypassPermissions', allowDangerouslySkipPermissions: true }
if (grant) {
  options.mcpServers = { own: readJson('server.json') }
  const gateway = 'http://127.0.0.1:8787'
  const orchestrator = new Orchestrator({ issuer: 'test', privateKey: readJson('key.jwk'), gateway })
  options = await remitOptions(
    await orchestrator.startRun({ user: 'ada', grant: JSON.parse(grant) }),
    ['files'],
    options,
  )
} else {
  options.mcpServers = { files: readJson('server.json') }
}
for await (const message of query({ prompt, options })) console.log(message.type)
