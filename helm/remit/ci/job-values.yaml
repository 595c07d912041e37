# An agent that runs once, and tries to write a file. Its orchestrator mints its token.
shape: job
image:
  repository: registry.example/remit

config:
  issuers:
    - { issuer: https://orchestrator.example, jwks_file: /run/secrets/remit-issuer/jwks.json }
  upstreams:
    files: { command: mcp-server-filesystem, args: [/data] }
secrets: [remit-issuer]

gateway:
  volumeMounts:
    - { name: data, mountPath: /data }
pod:
  volumes:
    - { name: data, emptyDir: {} }

agent:
  # Any image with Node will do.
  image: registry.example/remit:0.1.0
  env:
    - name: REMIT_TOKEN
      valueFrom: { secretKeyRef: { name: agent-token, key: token } }
  command: [node, --input-type=module, --eval]
  args:
    - |
      const headers = {
        authorization: 'Bearer ' + process.env.REMIT_TOKEN,
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
      }
      async function send(message) {
        const body = JSON.stringify({ jsonrpc: '2.0', ...message })
        const response = await fetch(process.env.REMIT_URL + '/mcp/files', { method: 'POST', headers, body })
        const text = await response.text()
        if (!response.ok) throw new Error(text)
        headers['mcp-session-id'] ??= response.headers.get('mcp-session-id')
        return text && JSON.parse(text.match(/{.*}/g).at(-1))
      }

      const clientInfo = { name: 'demo', version: '1' }
      await send({ id: 0, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo } })
      await send({ method: 'notifications/initialized' })
      for (const [name, input] of [
        ['list_allowed_directories', {}],
        ['write_file', { path: '/data/notes.txt', content: 'changed' }],
      ]) {
        const answer = await send({ id: name, method: 'tools/call', params: { name, arguments: input } })
        console.log(name + ':', answer.result?.content[0].text ?? answer)
      }
