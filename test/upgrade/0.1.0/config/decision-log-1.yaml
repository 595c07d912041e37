decision_log:
  file: decisions.jsonl # default: standard output. The operational log goes to standard error
  arguments: masked # default. Or digest, or full
  seal_interval: 60s # default
  max_size: 1GiB # rotate at this size. Default: never
  max_files: 30 # rotated files to keep. Default: all
