{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $thisNamespace := list (dict "podSelector" dict) }}
{{- /* Gateways hand MCP requests to each other. */}}
{{- $gateways := list (dict "podSelector" (dict "matchLabels" (include "remit.selector" . | fromYaml))) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "remit.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "remit.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: {{ int .Values.ports.health }}}]
      from: {{- $policy.monitors | default $thisNamespace | toYaml | nindent 8 }}
    {{- if eq .Values.shape "shared" }}
    - ports: [{port: {{ int .Values.ports.mcp }}}]
      from: {{- $policy.clients | default $thisNamespace | toYaml | nindent 8 }}
    - ports: [{port: {{ int .Values.ports.mcp }}}]
      from: {{- $gateways | toYaml | nindent 8 }}
    {{- end }}
    {{- with $policy.ingress }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if eq $.Values.shape "shared" }}
    - ports: [{port: {{ int $.Values.ports.mcp }}}]
      to: {{- $gateways | toYaml | nindent 8 }}
    {{- end }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
