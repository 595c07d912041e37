# An upstream whose credential only the gateway's container can read.
secrets: [tracker]
config:
  upstreams:
    tracker:
      url: https://mcp.example/mcp
      headers: { Authorization: "Bearer ${file:/run/secrets/tracker/token}" }
