# deployment  your agent in a Deployment, with Remit as its sidecar
# job         the same in a Job
# embedded    no workload: your own chart includes remit.sidecar, remit.volumes and remit.podLabels
# injected    no workload: a pod of this namespace with the label remit-gateway/inject: NAME gets the sidecar
# shared      Remit alone, behind a Service
shape: deployment

fullnameOverride: ""

# Built from the Dockerfile. The tag defaults to the chart's appVersion, and a digest wins over it.
image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent

# remit.yaml. It needs `upstreams`, and `issuers` or `identity_providers` unless podIdentity is on. The chart sets the
# listeners, `state_dir`, `signing_keys`, `admin.token`, and `policy.dir` when there are `policies`. A change reloads,
# and only one to a key that needs a restart replaces the pods. ci/full-values.yaml shows the rest in use.
config: {}

# Lets a pod's ServiceAccount token stand for its run. The agent finds the token at $REMIT_TOKEN_FILE.
podIdentity:
  enabled: false
  # The most that a pod's run may do. It must state `access`.
  grant: {}
  # kubectl get --raw /.well-known/openid-configuration shows the cluster's.
  issuer: https://kubernetes.default.svc.cluster.local
  jwksUrl: https://kubernetes.default.svc/openid/v1/jwks
  # Who is let in, as NAMESPACE:NAME with * for any. Empty means those of this namespace.
  serviceAccounts: []
  # With false, whoever can read the token may start any number of runs, each with a fresh budget.
  oneRunPerPod: true
  # The kubelet replaces the token before it expires.
  expirationSeconds: 3600

# Before an install or upgrade, a pod checks the new configuration and Rego. It takes its imagePullSecrets,
# nodeSelector, tolerations and securityContext from `pod`, in every shape.
check:
  enabled: true
  # How long a Job's sidecar may take to be ready, before the Job fails.
  readyWithin: 2m

# What `helm test` asks: by default the first upstream's list of tools. With `tool`, it makes that call too.
test:
  upstream: ""
  tool: ""
  arguments: {}

# Public files to put beside remit.yaml, by name: a JWKS, a CA, the pins' remit.lock. A JWKS and the pins reload.
files: {}

# Rego, and JSON or YAML data, by file name. A change reloads without a restart.
policies: {}

# Names of Secrets that only the gateway's container mounts. Use a key in `config` as ${file:/run/secrets/NAME/KEY}.
# A change to their contents reloads.
secrets: []

# Private JWKs for the tokens that the gateway signs. The first signs, and all verify. Without, each pod makes its own.
signingKeys:
  secretName: ""
  keys: [gateway.jwk]

# Secrets of 32 characters or more that encrypt users' stored credentials. The first encrypts, and all decrypt.
# Without, the key derives from the signing key.
credentialKeys:
  secretName: ""
  keys: [key]

# Without, each pod makes its own, which `kubectl exec … -- remit` finds.
adminToken:
  secretName: ""
  key: token

# The URL of a Valkey, for state that all pods share. Needs signingKeys. Without, state is SQLite in the pod.
# Sentinel and Cluster are config.store.sentinel and config.store.cluster.
store:
  secretName: ""
  key: url

# An OTLP/HTTP collector for spans, such as http://collector.monitoring:4318. Other OTEL_* variables go in gateway.env.
traces:
  endpoint: ""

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
  resources:
    requests: { cpu: 100m, memory: 192Mi }
    limits: { memory: 512Mi }
  # stdio servers run in this container too, one process a session. Those with no max_processes share half of the
  # memory limit, at this much a process.
  stdioProcessMemory: 32Mi
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    # Secrets belong to group 0 unless the pod has an fsGroup. In that group, the gateway needs no wider mode than 0440.
    runAsGroup: 0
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
  # Any pod serves any request. ClientIP only saves the hop to the pod that holds a session.
  sessionAffinity: None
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

# This and prometheusRule need the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar. files/dashboard.json can also be imported by hand.
dashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }
