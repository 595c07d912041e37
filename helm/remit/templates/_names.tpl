{{/* Short enough for a suffix, within the 63 characters of a label. */}}
{{- define "remit.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if gt (len $name) 52 -}}
{{- $name = printf "%s-%s" (trunc 43 $name | trimSuffix "-") (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* A Service's name must start with a letter (RFC 1035), which a release's need not. */}}
{{- define "remit.serviceName" -}}
{{- regexReplaceAll "^([0-9])" (include "remit.fullname" .) "remit-${1}" -}}
{{- end -}}

{{/* For what belongs to no namespace. */}}
{{- define "remit.clusterName" -}}
{{- include "remit.fullname" . }}.{{ .Release.Namespace }}.remit-gateway
{{- end -}}

{{/* A label of its own, so that it can sit beside those of another chart's pod. */}}
{{- define "remit.selector" -}}
remit-gateway/instance: {{ include "remit.fullname" . | quote }}
{{- end -}}

{{- define "remit.commonLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{ include "remit.selector" . }}
{{- end -}}

{{- define "remit.labels" -}}
{{ include "remit.commonLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "remit.metadata" -}}
name: {{ include "remit.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "remit.labels" . | nindent 2 }}
{{- end -}}

{{- define "remit.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* A pod's template cannot change in a Job, so a changed one makes a new Job. */}}
{{- define "remit.jobName" -}}
{{- include "remit.fullname" . }}-{{ print (include "remit.pod" .) (toYaml .Values.job) | sha256sum | trunc 8 -}}
{{- end -}}
