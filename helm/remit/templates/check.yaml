{{- /*
Runs `remit check` on the new configuration and Rego before Helm changes anything. Helm makes ConfigMaps before pods, and
prints the log of a hook that fails. Secrets and volumes may be made later by the same install, so none is required.
*/}}
{{- if ne (toString (.Values.check).enabled) "false" }}
{{- $v := .Values }}
{{- $name := include "remit.fullname" . }}
{{- $events := "pre-install,pre-upgrade" }}
{{- $gateway := include "remit.container" . | fromYaml | mustDeepCopy }}
{{- $own := list }}
{{- range include "remit.volumeList" . | fromYamlArray }}
  {{- if .configMap }}{{ $_ := set .configMap "name" (printf "%s-new%s" $name (trimPrefix "remit" .name)) }}{{ end }}
  {{- if .secret }}{{ $_ := set .secret "optional" true }}{{ end }}
  {{- if not (has .name (list "remit-state" "remit-identity")) }}{{ $own = append $own . }}{{ end }}
{{- end }}
{{- $names := list }}
{{- range $own }}{{ $names = append $names .name }}{{ end }}
{{- $mounts := list }}
{{- $later := list }}
{{- range $gateway.volumeMounts }}
  {{- if has .name $names }}{{ $mounts = append $mounts . }}{{ end }}
  {{- if or (hasPrefix "remit-secret-" .name) (not (has .name $names)) }}{{ $later = append $later (clean .mountPath) }}{{ end }}
{{- end }}
{{- range regexFindAll "\\$\\{[A-Za-z_]\\w*\\}" (toJson $v.config) -1 }}{{ $later = append $later (trimAll "${}" .) }}{{ end }}
{{- if $v.pod.automountServiceAccountToken }}{{ $later = concat $later (list "/run/secrets/kubernetes.io" "/var/run/secrets/kubernetes.io") }}{{ end }}
{{- $sources := $gateway.envFrom | default list }}
{{- range $gateway.env }}{{ $sources = append $sources (.valueFrom | default dict) }}{{ end }}
{{- range $sources }}
  {{- range pick . "secretRef" "configMapRef" "secretKeyRef" "configMapKeyRef" }}{{ $_ := set . "optional" true }}{{ end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "remit.hookMetadata" (list . "new-config" $events) | nindent 2 }}
data:
  remit.yaml: | {{- include "remit.config" . | nindent 4 }}
  {{- include "remit.fileEntries" $v.files }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "remit.hookMetadata" (list . "new-policies" $events) | nindent 2 }}
data:
  {{- include "remit.fileEntries" $v.policies }}
---
apiVersion: v1
kind: Pod
metadata: {{- include "remit.hookMetadata" (list . "check" $events) | nindent 2 }}
    helm.sh/hook-weight: "1"
spec: {{- include "remit.hookPodSpec" . | nindent 2 }}
  containers:
    - name: check
      args: {{ concat (list "check" "--config" "/etc/remit/remit.yaml" "--offline" "--allow-missing") (uniq $later) | toJson }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: {{- toYaml $mounts | nindent 8 }}
      {{- pick $gateway "image" "imagePullPolicy" "env" "envFrom" "resources" "securityContext" | toYaml | nindent 6 }}
  volumes: {{- toYaml $own | nindent 4 }}
{{- end }}
