apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.remit.replicas }}
  serviceName: {{ .Release.Name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
        {{- include "remit.podLabels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      initContainers:
        {{- include "remit.sidecar" . | nindent 8 }}
      containers:
        - name: agent
          image: {{ .Values.image }}
          env: {{- include "remit.agentEnv" . | nindent 12 }}
          volumeMounts: {{- include "remit.agentMounts" . | nindent 12 }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        {{- include "remit.volumes" . | nindent 8 }}
