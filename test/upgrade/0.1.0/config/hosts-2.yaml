hosts:
  tools:
    WebFetch: { access: write } # a GET can carry data out
    linear/get_issue: { access: read } # a server that is not behind Remit
  scratch_dirs: [/tmp/notes] # Write and Edit count as reads here
