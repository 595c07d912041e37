{{- define "remit.container" -}}
{{- $v := .Values -}}
{{- $shared := eq $v.shape "shared" -}}
name: remit
image: {{ include "remit.image" . | quote }}
imagePullPolicy: {{ $v.image.pullPolicy }}
args: [serve, --config, /etc/remit/remit.yaml]
env:
  {{- /* A change to a key that is read once must replace the pod. Here, unlike an annotation, it reaches other charts. */}}
  - name: REMIT_CONFIG_CHECKSUM
    value: {{ include "remit.startupChecksum" . | quote }}
  {{- with ($v.traces).endpoint }}
  - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
  {{- end }}
  {{- with $v.gateway.env }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with $v.gateway.envFrom }}
envFrom: {{- toYaml . | nindent 2 }}
{{- end }}
ports:
  - {name: remit-health, containerPort: {{ int $v.ports.health }}}
  {{- if $shared }}
  - {name: remit-mcp, containerPort: {{ int $v.ports.mcp }}}
  {{- end }}
{{- range $probe, $path := dict "startupProbe" "/readyz" "readinessProbe" "/readyz" "livenessProbe" "/healthz" }}
{{ $probe }}:
  httpGet: {path: {{ $path }}, port: {{ int $v.ports.health }}}
  {{- with get $v.gateway $probe }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
{{- if $shared }}
{{- /* Keeps listening until the Service has stopped sending new connections here. */}}
lifecycle:
  preStop:
    exec: {command: [sleep, "5"]}
{{- end }}
resources: {{- toYaml $v.gateway.resources | nindent 2 }}
securityContext: {{- toYaml $v.gateway.securityContext | nindent 2 }}
{{- /* Falling back to the log would copy decision records into the pod's status, which more people may read. */}}
terminationMessagePolicy: File
{{- /* No subPath, which Kubernetes never updates. */}}
volumeMounts:
  - {name: remit-config, mountPath: /etc/remit, readOnly: true}
  - {name: remit-policies, mountPath: /etc/remit-policies, readOnly: true}
  {{- if ($v.podIdentity).enabled }}
  - {name: remit-cluster, mountPath: /run/remit-cluster, readOnly: true}
  {{- end }}
  - {name: remit-state, mountPath: /var/lib/remit}
  - {name: remit-tmp, mountPath: /tmp}
  {{- range $i, $name := include "remit.secretNames" . | fromJsonArray }}
  - {name: remit-secret-{{ $i }}, mountPath: /run/secrets/{{ $name }}, readOnly: true}
  {{- end }}
  {{- with $v.gateway.volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{/*
Kubernetes restarts a sidecar for ever, even in a pod that never restarts. This init container starts the same gateway
once, so that such a pod fails. It leaves the public key of the log's seals in the pod's status, which outlasts the containers.
*/}}
{{- define "remit.startCheck" -}}
{{- $container := omit (include "remit.container" . | fromYaml) "ports" "startupProbe" "readinessProbe" "livenessProbe" -}}
{{- $script := printf "remit check --config $0 --ready %s && remit log key --config $0 >/dev/termination-log" ((.Values.check).readyWithin | default "2m") -}}
{{- $own := dict "name" "remit-check" "command" (list "tini" "--" "sh" "-c") "args" (list $script "/etc/remit/remit.yaml") -}}
{{- /* No agent has started, so its log holds no decision. */ -}}
{{- mergeOverwrite $container $own (dict "terminationMessagePolicy" "FallbackToLogsOnError") | toYaml -}}
{{- end -}}

{{/* 0440, unless the gateway could then not read its Secrets. */}}
{{- define "remit.secretMode" -}}
{{- $ownPod := not (has .Values.shape (list "embedded" "injected")) -}}
{{- $readable := or (eq (toString .Values.gateway.securityContext.runAsGroup) "0") (and $ownPod (.Values.pod.securityContext).fsGroup) -}}
{{- if $readable }}{{ 0440 }}{{ else }}{{ 0644 }}{{ end -}}
{{- end -}}

{{- define "remit.volumeList" -}}
{{- $v := .Values -}}
- name: remit-config
  configMap: {name: {{ include "remit.fullname" . }}-config}
- name: remit-policies
  configMap: {name: {{ include "remit.fullname" . }}-policies}
{{- if ($v.podIdentity).enabled }}
{{ include "remit.identityVolumes" . }}
{{- end }}
- name: remit-state
  {{- with $v.state.existingClaim }}
  persistentVolumeClaim: {claimName: {{ quote . }}}
  {{- else }}
  emptyDir: {sizeLimit: {{ $v.state.sizeLimit }}}
  {{- end }}
- name: remit-tmp
  emptyDir: {sizeLimit: {{ $v.gateway.tmpSizeLimit }}}
{{- range $i, $name := include "remit.secretNames" . | fromJsonArray }}
- name: remit-secret-{{ $i }}
  secret: {secretName: {{ quote $name }}, defaultMode: {{ include "remit.secretMode" $ }}}
{{- end }}
{{- end -}}
