{{- /*
`helm test` runs the release's configuration, Rego and Secrets in a sidecar of its own, which keeps its state and its log
to itself. Its token is the pod's own, or else one from a key that is made in the pod and that only this sidecar trusts.
*/}}
{{- $v := deepCopy .Values }}
{{- if $v.config.upstreams }}
{{- $name := include "remit.fullname" . }}
{{- $identity := ($v.podIdentity).enabled }}
{{- $_ := mergeOverwrite $v (dict "shape" "job") }}
{{- $_ = set $v.store "secretName" "" }}
{{- $_ = set $v.state "existingClaim" "" }}
{{- $_ = set $v "config" (omit $v.config "store" "fleet" "tls" "decision_log" "approvals" "mode" "observe") }}
{{- if $identity }}
  {{- $_ = set $v.podIdentity "serviceAccounts" list }}
{{- else }}
  {{- $_ = set $v.config "issuers" (list (dict "issuer" "urn:remit:helm-test" "jwks_file" "/tmp/jwks.json")) }}
{{- end }}
{{- $test := dict "Values" $v "Release" .Release "Chart" .Chart }}
{{- $gateway := include "remit.container" $test | fromYaml }}
{{- $common := pick $gateway "image" "imagePullPolicy" "securityContext" "resources" }}
{{- $volumes := include "remit.volumeList" $test | fromYamlArray }}
{{- $_ = set (first $volumes).configMap "name" (print $name "-test") }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "remit.hookMetadata" (list . "test" "test") | nindent 2 }}
data:
  remit.yaml: | {{- include "remit.config" $test | nindent 4 }}
  {{- include "remit.fileEntries" $v.files }}
---
apiVersion: v1
kind: Pod
{{- /* It stays, so that `helm test --logs` can read it. */}}
metadata: {{- include "remit.hookMetadata" (list . "test" "test") | replace ",hook-succeeded" "" | nindent 2 }}
    helm.sh/hook-weight: "1"
spec: {{- include "remit.hookPodSpec" . | nindent 2 }}
  {{- with $v.pod.serviceAccountName }}
  serviceAccountName: {{ quote . }}
  {{- end }}
  initContainers:
    {{- with $v.pod.initContainers }}{{ toYaml . | nindent 4 }}{{ end }}
    {{- $upstream := ($v.test).upstream | default (keys $v.config.upstreams | sortAlpha | first) }}
    {{- $grant := dict "access" "read" "deny_tools" (list "*") }}
    {{- with ($v.test).tool }}{{ $grant = dict "access" "destructive" "tools" (list (printf "%s/%s" $upstream .)) }}{{ end }}
    {{- if not $identity }}
    - name: token
      command: [sh, -c]
      args:
        - >-
          cd /tmp && remit keygen --out test.jwk --jwks jwks.json &&
          remit token mint --key test.jwk --issuer urn:remit:helm-test --user helm-test --audience "$0" --grant "$1" >token
        - {{ $v.config.audience | default "remit" | quote }}
        - {{ toJson $grant | quote }}
      volumeMounts: [{name: remit-tmp, mountPath: /tmp}]
      {{- toYaml $common | nindent 6 }}
    {{- end }}
    {{- include "remit.jobSidecar" $test | nindent 4 }}
  containers:
    - name: calls
      command: [node, --input-type=module, --eval, {{ .Files.Get "files/helm-test.mjs" | quote }}]
      env: {{- include "remit.agentEnv" $test | nindent 8 }}
        - name: TEST
          value: {{ dict "upstream" $upstream "tool" ($v.test).tool "input" ($v.test).arguments "grant" (ternary $grant nil (not (not $identity))) | toJson | quote }}
        {{- if not $identity }}
        - {name: REMIT_TOKEN_FILE, value: /tmp/token}
      volumeMounts: [{name: remit-tmp, mountPath: /tmp, readOnly: true}]
        {{- else }}
      volumeMounts: {{- include "remit.agentMounts" $test | nindent 8 }}
        {{- end }}
      {{- toYaml $common | nindent 6 }}
  volumes: {{- concat $volumes ($v.pod.volumes | default list) | toYaml | nindent 4 }}
{{- end }}
