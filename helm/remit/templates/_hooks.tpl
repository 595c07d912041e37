{{/* The metadata of a hook's object. It takes the context, a suffix for the name, and the hook's events. */}}
{{- define "remit.hookMetadata" -}}
{{- $root := first . -}}
name: {{ include "remit.fullname" $root }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
{{- /* Without the selector's label, so that the Service sends it nothing. A mesh's proxy would keep it from ending. */}}
labels: {{- omit (include "remit.labels" $root | fromYaml) "remit-gateway/instance" | toYaml | nindent 2 }}
  sidecar.istio.io/inject: "false"
annotations:
  linkerd.io/inject: disabled
  helm.sh/hook: {{ last . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  helm.sh/hook-output-log-policy: hook-failed
{{- end -}}

{{/* What a hook's pod takes from `pod`, so that it is admitted, placed and given its image as the gateway is. */}}
{{- define "remit.hookPodSpec" -}}
restartPolicy: Never
automountServiceAccountToken: false
enableServiceLinks: false
{{- with pick .Values.pod "imagePullSecrets" "nodeSelector" "tolerations" "securityContext" "priorityClassName" "runtimeClassName" }}
{{ toYaml . }}
{{- end }}
{{- end -}}
