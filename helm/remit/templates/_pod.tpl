{{/* The pod template of the deployment, job and shared shapes. */}}
{{- define "remit.pod" -}}
{{- $v := .Values -}}
{{- $spec := omit (deepCopy $v.pod) "labels" "annotations" -}}
{{- $_ := set $spec "volumes" (concat (include "remit.volumes" . | fromYamlArray) ($v.pod.volumes | default list)) -}}
{{- if eq $v.shape "shared" -}}
  {{- $_ = set $spec "containers" (list (include "remit.container" . | fromYaml)) -}}
  {{- if not (hasKey $spec "topologySpreadConstraints") -}}
    {{- $_ = set $spec "topologySpreadConstraints" (list (dict
          "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway"
          "labelSelector" (dict "matchLabels" (include "remit.selector" . | fromYaml)))) -}}
  {{- end -}}
{{- else -}}
  {{- /* After the user's own, which may prepare a volume that a stdio server needs. */ -}}
  {{- $_ = set $spec "initContainers" (concat ($v.pod.initContainers | default list) (include (ternary "remit.jobSidecar" "remit.sidecar" (eq $v.shape "job")) . | fromYamlArray)) -}}
  {{- $agent := deepCopy $v.agent -}}
  {{- $_ = set $agent "env" (concat (include "remit.agentEnv" . | fromYamlArray) ($agent.env | default list)) -}}
  {{- with concat (include "remit.agentMounts" . | fromYamlArray) ($agent.volumeMounts | default list) -}}
    {{- $_ = set $agent "volumeMounts" . -}}
  {{- end -}}
  {{- $_ = set $spec "containers" (list $agent) -}}
{{- end -}}
{{- if and (eq $v.shape "job") (not $spec.restartPolicy) -}}
  {{- $_ = set $spec "restartPolicy" "Never" -}}
{{- end -}}
metadata:
  labels: {{- merge (include "remit.selector" . | fromYaml) ($v.pod.labels | default dict) (include "remit.commonLabels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with $v.pod.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end -}}
