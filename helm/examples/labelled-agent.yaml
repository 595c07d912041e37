# An agent that knows nothing of the chart. Its label gets it the sidecar, REMIT_URL and REMIT_TOKEN_FILE.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent, remit-gateway/inject: demo-remit }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: agent
          # Any image with Node will do for call.mjs.
          image: registry.example/remit:0.1.0
          command: [tini, --, sleep, infinity]
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
