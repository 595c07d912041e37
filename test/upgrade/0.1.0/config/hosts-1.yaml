subagents: { max_launches: 5, max_age: 15m }
handoffs: { secret: block }
upstreams:
  github: { preset: github }
