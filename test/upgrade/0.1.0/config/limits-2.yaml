agents:
  orchestrator: {}
  "*":
    grant: { delegate: false }
