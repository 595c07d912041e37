# One gateway for many agents, on a Valkey of yours.
shape: shared
image:
  repository: registry.example/remit

config:
  issuers:
    - { issuer: https://orchestrator.example, jwks_url: https://orchestrator.example/jwks.json }
  upstreams:
    github:
      url: https://mcp.example/mcp
      headers: { Authorization: "Bearer ${file:/run/secrets/github/token}" }
secrets: [github]
store: { secretName: remit-store }
signingKeys: { secretName: remit-keys }
adminToken: { secretName: remit-admin }

autoscaling:
  enabled: true

networkPolicy:
  enabled: true
  clients:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: agents } }
  monitors:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } }
