subagents:
  max_launches: 5
