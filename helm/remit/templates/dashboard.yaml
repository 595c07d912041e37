{{- if (.Values.dashboard).enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "remit.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "remit.labels" . | nindent 4 }}
    {{- .Values.dashboard.labels | default (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  remit.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
