handoffs:
  card: block
  per_subagent:
    billing: { card: allow }
