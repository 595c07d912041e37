issuers:
  - { issuer: https://orchestrator.example, jwks_file: jwks.json }
upstreams:
  github:
    url: https://mcp.example/mcp
    headers: { Authorization: "Bearer ${GITHUB_TOKEN}" }
    preset: github
    tools: { get_job_logs: { access: write } }
  files: { command: mcp-server-filesystem, args: [/data] }
decision_log: { file: decisions.jsonl }
