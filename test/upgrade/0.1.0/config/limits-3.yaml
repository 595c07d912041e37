subagents:
  max_age: 15m
agents:
  migration-runner: { max_age: 2h }
  "*": {}
