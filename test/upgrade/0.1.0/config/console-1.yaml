history:
  enabled: true # default. Without it, the console has no timelines or counts
  max_size: 256MiB # default. SQLite's journal adds a few MiB
