{{- if eq .Values.shape "shared" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "remit.serviceName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "remit.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  sessionAffinity: {{ .Values.service.sessionAffinity }}
  selector: {{- include "remit.selector" . | nindent 4 }}
  ports:
    - {name: mcp, port: {{ int .Values.ports.mcp }}, targetPort: remit-mcp, appProtocol: {{ include "remit.scheme" . }}}
{{- end }}
