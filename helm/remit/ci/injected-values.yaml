# A sidecar for each pod with the label, under the pod's own identity. The guide in docs/kubernetes.md installs this.
shape: injected
image:
  repository: registry.example/remit

podIdentity:
  enabled: true
  grant: { access: read }

config:
  upstreams:
    files: { command: mcp-server-filesystem, args: [/tmp] }
