# deployment  your agent in a Deployment, with Remit as its sidecar
# job         the same in a Job
# embedded    no workload: your own chart includes remit.sidecar, remit.volumes and remit.podLabels
# shared      Remit alone, behind a Service
shape: deployment

fullnameOverride: ""

# Built from the Dockerfile. The tag defaults to the chart's appVersion, and a digest wins over it.
image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent

# remit.yaml. `issuers` and `upstreams` are required. The chart sets the listeners, `state_dir`, `signing_keys`,
# `admin.token`, and `policy.dir` when there are `policies`. A change replaces the pods.
config: {}

# Public files to put beside remit.yaml, by name: a JWKS, a CA. A JWKS reloads without a restart.
files: {}

# Rego, and JSON or YAML data, by file name. A change reloads without a restart.
policies: {}

# Names of Secrets that only the gateway's container mounts. Use a key in `config` as ${file:/run/secrets/NAME/KEY}.
secrets: []

# Private JWKs for the tokens that the gateway signs. The first signs, and all verify. Without, each pod makes its own.
signingKeys:
  secretName: ""
  keys: [gateway.jwk]

# Without, each pod makes its own, which `kubectl exec … -- remit` finds.
adminToken:
  secretName: ""
  key: token

# The URL of a Valkey, for state that all pods share. Needs signingKeys. Without, state is SQLite in the pod.
store:
  secretName: ""
  key: url

# Where the SQLite file and generated keys live: an emptyDir, or a claim of yours, which outlives the pod.
state:
  sizeLimit: 2Gi
  existingClaim: ""

# Pods; for a Job, its parallelism. More than one needs a store, or runsNeverSpanPods.
replicas: 1

# True if every call of a run reaches the same pod. If it is not, each pod grants the run's budgets and caps afresh.
runsNeverSpanPods: false

ports:
  mcp: 8787
  admin: 8788
  health: 8789

# For the ports that leave the pod. Use "[::]" on an IPv6 cluster.
bindAddress: 0.0.0.0

# The gateway's container.
gateway:
  # stdio servers run in this container too, one process a session: add their memory, and set their max_processes.
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: { drop: [ALL] }
    seccompProfile: { type: RuntimeDefault }
  env: []
  envFrom: []
  # Of pod.volumes.
  volumeMounts: []
  tmpSizeLimit: 1Gi
  # The agent starts once this passes.
  startupProbe: { periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 120 }
  readinessProbe: { periodSeconds: 5, timeoutSeconds: 3, failureThreshold: 3 }
  livenessProbe: { periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6 }

# Your container, for the deployment and job shapes: any field of a Kubernetes container. `image` is required.
# REMIT_URL is added to its environment.
agent:
  name: agent
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    allowPrivilegeEscalation: false
    capabilities: { drop: [ALL] }

# Labels, annotations, and any other field of a pod's spec, such as volumes, nodeSelector or imagePullSecrets.
pod:
  labels: {}
  annotations: {}
  automountServiceAccountToken: false
  enableServiceLinks: false
  # The agent's time to stop, then config.drain_timeout.
  terminationGracePeriodSeconds: 45
  securityContext:
    seccompProfile: { type: RuntimeDefault }

# Any field of a Job's spec. A retry is a new pod, which without a store has forgotten the run's counters.
job:
  backoffLimit: 0

# The next three are for the shared shape.
service:
  type: ClusterIP
  annotations: {}
  # Any pod serves any request. Affinity only saves the hop to the pod that holds a session.
  sessionAffinity: ClientIP
  clusterDomain: cluster.local

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # For each pod. A gateway decides on one thread, so it cannot use much more than a core.
  targetCPU: 500m

networkPolicy:
  enabled: false
  # Peers that may reach the shared shape's MCP port. Empty means the pods of this namespace.
  clients: []
  # Peers that may reach the health port. Empty means the pods of this namespace.
  monitors: []
  # More ingress rules, such as for the agent's own ports.
  ingress: []
  # With any rule here, the whole pod may reach only these and DNS.
  egress: []

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
