# A shared gateway with users who sign in, approvals, flows, pins, traces and alerts, on Valkey under Sentinel.
shape: shared
replicas: 2
image:
  repository: registry.example/remit

podIdentity:
  enabled: true
  grant: { access: read, max_calls: 1000 }
  serviceAccounts: ["agents:*"]

config:
  oauth: { public_url: https://remit.example }
  allowed_hosts: [remit.example]
  identity_providers:
    - { issuer: https://login.example, audience: api://remit, claims: [groups], grant: { access: write } }
  upstreams:
    crm:
      url: https://crm.example/mcp
      labels: [private]
      auth:
        client_credentials:
          token_url: https://login.example/token
          client_id: remit
          client_secret: ${file:/run/secrets/remit/client-secret}
    mail: { url: https://mail.example/mcp, auth: { per_user: {} } }
  flows:
    - { after: [private], tools: [mail/send*], action: ask }
  results: { secret: redact }
  # Give the file that `remit tools --pin` wrote, with --set-file 'files.remit\.lock=remit.lock', and then add:
  # pins: remit.lock
  approvals:
    wait: 45s
    webhook: { url: https://hooks.example/remit, secret: "${file:/run/secrets/remit/webhook-secret}" }
  store:
    sentinel: { name: primary }
secrets: [remit]
store: { secretName: remit-store }
signingKeys: { secretName: remit-keys }
credentialKeys: { secretName: remit-credential-keys }
adminToken: { secretName: remit-admin }

traces: { endpoint: http://collector.monitoring:4318 }
podMonitor: { enabled: true }
prometheusRule: { enabled: true }
dashboard: { enabled: true }
