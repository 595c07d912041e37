apiVersion: v2
name: my-agent
description: A chart of your own, whose workload has Remit as a sidecar
version: 1.0.0
dependencies:
  - name: remit
    version: 0.1.0
    repository: file://../../remit
