image: registry.example/my-agent:1.0.0

remit:
  shape: embedded
  # The StatefulSet reads this too, so that Remit's check of replicas against the store sees the true number.
  replicas: 1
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
