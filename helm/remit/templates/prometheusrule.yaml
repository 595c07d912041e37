{{- if (.Values.prometheusRule).enabled }}
{{- /* The Prometheus Operator names a PodMonitor's job NAMESPACE/NAME. */}}
{{- $job := printf "job=\"%s/%s\"" .Release.Namespace (include "remit.fullname" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "remit.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "job=\"remit\"" $job | nindent 2 }}
{{- end }}
