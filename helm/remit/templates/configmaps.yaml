{{- include "remit.check" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "remit.fullname" . }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "remit.labels" . | nindent 4 }}
data:
  remit.yaml: | {{- include "remit.config" . | nindent 4 }}
  {{- include "remit.fileEntries" .Values.files }}
{{- /* Even when it is empty, so that the first policy reaches pods that are running. */}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "remit.fullname" . }}-policies
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "remit.labels" . | nindent 4 }}
data:
  {{- include "remit.fileEntries" .Values.policies }}
