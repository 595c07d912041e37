# Paths are relative to this file. ${VAR} and ${file:path} expand in values.
listen: 127.0.0.1:8787
admin:
  listen: 127.0.0.1:8788

# Who may mint tokens.
issuers:
  - issuer: https://orchestrator.example
    jwks_file: jwks.json

# Each is served at /mcp/<name>. Give a command, or a url with its credential:
#   github:
#     url: https://mcp.example/mcp
#     headers: { Authorization: "Bearer ${GITHUB_TOKEN}" }
#     preset: github
upstreams:
  files:
    command: npx
    args:
      - -y
      - "@modelcontextprotocol/server-filesystem"
      - workspace

decision_log:
  file: decisions.jsonl

# subagents:
#   max_launches: 5
#   max_age: 15m
