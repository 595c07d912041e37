upstreams:
  github:
    url: https://mcp.example/mcp
    headers: { Authorization: "Bearer ${GITHUB_TOKEN}" }
    preset: github
  files:
    command: mcp-server-filesystem
    args: [/data]
