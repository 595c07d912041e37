{{/*
The templates for another chart's workload. Each takes that chart's root context, or .Subcharts.ALIAS under an alias.

  metadata:
    labels: {{- include "remit.podLabels" . | nindent 4 }}
  spec:
    initContainers: {{- include "remit.sidecar" . | nindent 4 }}
    volumes: {{- include "remit.volumes" . | nindent 4 }}
*/}}

{{/* A list of one init container, which keeps running and is ready before the next container starts. */}}
{{- define "remit.sidecar" -}}
- restartPolicy: Always
  {{- include "remit.inScope" (list "remit.container" .) | nindent 2 }}
{{- end -}}

{{/* The same for a Job, which then fails if the sidecar cannot start. */}}
{{- define "remit.jobSidecar" -}}
- {{ include "remit.inScope" (list "remit.startCheck" .) | indent 2 | trim }}
{{ include "remit.sidecar" . }}
{{- end -}}

{{/* Lists for the agent's container: REMIT_URL, and with podIdentity its token. */}}
{{- define "remit.agentEnv" -}}
{{- include "remit.inScope" (list "remit.agentEnvList" .) -}}
{{- end -}}

{{- define "remit.agentMounts" -}}
{{- include "remit.inScope" (list "remit.agentMountList" .) -}}
{{- end -}}

{{- define "remit.volumes" -}}
{{- include "remit.inScope" (list "remit.volumeList" .) -}}
{{- end -}}

{{/* What the NetworkPolicy and the PodMonitor select. */}}
{{- define "remit.podLabels" -}}
{{- include "remit.inScope" (list "remit.selector" .) -}}
{{- end -}}

{{/* Where an agent reaches the gateway. */}}
{{- define "remit.url" -}}
{{- include "remit.inScope" (list "remit.address" .) -}}
{{- end -}}

{{- define "remit.inScope" -}}
{{- $scope := last . -}}
{{- $scope = get ($scope.Subcharts | default dict) "remit" | default $scope -}}
{{- if not (hasKey $scope.Values "runsNeverSpanPods") -}}
{{- fail "Remit's templates take the root context of a chart that depends on remit, or .Subcharts.ALIAS under an alias." -}}
{{- end -}}
{{- include (first .) $scope -}}
{{- end -}}
