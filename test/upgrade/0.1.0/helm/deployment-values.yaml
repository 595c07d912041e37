# A long-running agent, with a rule in Rego and an upstream credential that it cannot read.
shape: deployment
image:
  repository: registry.example/remit
agent:
  image: registry.example/my-agent:1.0.0

config:
  issuers:
    - { issuer: https://orchestrator.example, jwks_url: https://orchestrator.example/jwks.json }
  upstreams:
    github:
      url: https://mcp.example/mcp
      headers: { Authorization: "Bearer ${file:/run/secrets/github/token}" }
  subagents: { max_launches: 5, max_age: 15m }
secrets: [github]
adminToken: { secretName: remit-admin }

policies:
  policy.rego: |
    package remit.policy

    default allow := true

    deny contains {"rule": "main-is-protected", "message": "Push to a branch instead."} if {
    	input.tool.access != "read"
    	input.arguments.branch == "main"
    }

networkPolicy:
  enabled: true
