listen: 0
admin: { listen: 0 }
state_dir: ${SCRATCH}
issuers:
  - { issuer: https://orchestrator.example, jwks_file: "${SCRATCH}/jwks.json" }
decision_log: { file: "${SCRATCH}/decisions.jsonl" }

upstreams:
  files:
    command: ../../node_modules/.bin/mcp-server-filesystem
    args: [private]
    preset: filesystem
    labels: [private]
  web:
    command: mcp-server-fetch
    # The example's page is on loopback, which this server refuses by default.
    args: [--allow-private-ips]
    preset: fetch
    labels: [untrusted]
  # The memory server stands for a board that people outside the company read.
  board:
    command: ../../node_modules/.bin/mcp-server-memory
    env: { MEMORY_FILE_PATH: "${SCRATCH}/board.jsonl" }
    preset: memory

flows:
  - { after: [private], tools: ["board/create_*", "board/add_*"], action: block }
