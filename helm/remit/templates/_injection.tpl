{{/* The newest version in which the cluster serves MutatingAdmissionPolicy, if any. */}}
{{- define "remit.mutationVersion" -}}
{{- $found := "" -}}
{{- range list "v1alpha1" "v1beta1" "v1" -}}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}{{ $found = . }}{{ end -}}
{{- end -}}
{{- $found -}}
{{- end -}}

{{/* A value as a CEL literal. Kubernetes wants the members of a literal to have one type, which dyn() gives them. */}}
{{- define "remit.cel" -}}
{{- $members := list -}}
{{- if kindIs "map" . -}}
  {{- range $key, $value := . }}{{ $members = append $members (printf "%s: dyn(%s)" (toJson $key) (include "remit.cel" $value)) }}{{ end -}}
  {{- printf "{%s}" (join ", " $members) -}}
{{- else if kindIs "slice" . -}}
  {{- range . }}{{ $members = append $members (printf "dyn(%s)" (include "remit.cel" .)) }}{{ end -}}
  {{- printf "[%s]" (join ", " $members) -}}
{{- else -}}
  {{- toJson . -}}
{{- end -}}
{{- end -}}

{{- define "remit.admissionMetadata" -}}
name: {{ include "remit.clusterName" . | quote }}
labels: {{- include "remit.labels" . | nindent 2 }}
{{- end -}}
