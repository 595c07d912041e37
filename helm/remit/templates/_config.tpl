{{/*
remit.yaml: the user's `config`, with the keys that must agree with the pod.
`helm upgrade --reuse-values` brings no defaults for values that are newer than its release, so templates read those as (.a).b.
*/}}
{{- define "remit.config" -}}
{{- $v := .Values -}}
{{- $shared := eq $v.shape "shared" -}}
{{- $admin := dict "listen" (printf "127.0.0.1:%d" (int $v.ports.admin)) -}}
{{- $own := dict
      "listen" (printf "%s:%d" (ternary $v.bindAddress "127.0.0.1" $shared) (int $v.ports.mcp))
      "admin" $admin
      "health" (dict "listen" (printf "%s:%d" $v.bindAddress (int $v.ports.health)))
      "state_dir" "/var/lib/remit" -}}
{{- with $v.adminToken.secretName -}}
  {{- $_ := set $admin "token" (printf "${file:/run/secrets/%s/%s}" . $v.adminToken.key) -}}
{{- end -}}
{{- with $v.store.secretName -}}
  {{- $_ := set $own "store" (dict "url" (printf "${file:/run/secrets/%s/%s}" . $v.store.key)) -}}
{{- end -}}
{{- with $v.signingKeys.secretName -}}
  {{- $paths := list -}}
  {{- range $v.signingKeys.keys -}}
    {{- $paths = append $paths (printf "/run/secrets/%s/%s" $v.signingKeys.secretName .) -}}
  {{- end -}}
  {{- $_ := set $own "signing_keys" $paths -}}
{{- end -}}
{{- with ($v.credentialKeys).secretName -}}
  {{- $keys := list -}}
  {{- range $v.credentialKeys.keys | default (list "key") -}}
    {{- $keys = append $keys (printf "${file:/run/secrets/%s/%s}" $v.credentialKeys.secretName .) -}}
  {{- end -}}
  {{- $_ := set $own "credentials" (dict "keys" $keys) -}}
{{- end -}}
{{- if ($v.podIdentity).enabled -}}
  {{- $_ := set $own "identity_providers" (append ($v.config.identity_providers | default list) (include "remit.clusterProvider" . | fromYaml)) -}}
{{- end -}}
{{- with include "remit.processCaps" . | fromJson -}}
  {{- $_ := set $own "upstreams" . -}}
{{- end -}}
{{- if $v.policies -}}
  {{- $_ := set $own "policy" (dict "dir" "/etc/remit-policies") -}}
{{- end -}}
{{- if $shared -}}
  {{- $name := include "remit.serviceName" . -}}
  {{- $long := printf "%s.%s" $name .Release.Namespace -}}
  {{- $names := list $name $long (printf "%s.svc" $long) (printf "%s.svc.%s" $long $v.service.clusterDomain) -}}
  {{- $_ := set $own "allowed_hosts" (concat $names ($v.config.allowed_hosts | default list)) -}}
{{- end -}}
{{- mergeOverwrite (deepCopy $v.config) $own | toYaml -}}
{{- end -}}

{{/* A checksum of the keys that a gateway reads only as it starts. gateway/runtime/startup-keys.ts lists them. */}}
{{- define "remit.startupChecksum" -}}
{{- $config := include "remit.config" . | fromYaml -}}
{{- list
      (pick $config "listen" "health" "tls" "state_dir" "store" "fleet" "signing_keys" "run_retention")
      $config.admin.listen ($config.limits).max_headers ($config.credentials).state_dir
      (pick ($config.history | default dict) "enabled" "max_size")
      (omit ($config.decision_log | default dict) "arguments" "max_arguments")
    | toJson | sha256sum -}}
{{- end -}}

{{/* A max_processes for each stdio upstream that has none, as JSON. The other half of the memory limit is the gateway's. */}}
{{- define "remit.processCaps" -}}
{{- $names := list -}}
{{- range $name, $upstream := .Values.config.upstreams -}}
  {{- if and $upstream.command (not $upstream.max_processes) }}{{ $names = append $names $name }}{{ end -}}
{{- end -}}
{{- $caps := dict -}}
{{- with (.Values.gateway.resources.limits).memory -}}
  {{- $each := include "remit.bytes" ($.Values.gateway.stdioProcessMemory | default "32Mi") -}}
  {{- $limit := include "remit.bytes" . -}}
  {{- range $names -}}
    {{- $_ := set $caps . (dict "max_processes" (div $limit (mul 2 $each (len $names)) | max 1 | min 64)) -}}
  {{- end -}}
{{- end -}}
{{- toJson $caps -}}
{{- end -}}

{{- define "remit.bytes" -}}
{{- $units := dict "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[kKMGT]i?$" (toString .) -}}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) | int64 | max 1 -}}
{{- end -}}

{{/* The Secrets that the gateway mounts, as a JSON list. */}}
{{- define "remit.secretNames" -}}
{{- with .Values -}}
{{- concat .secrets (list .signingKeys.secretName .adminToken.secretName .store.secretName (.credentialKeys).secretName) | compact | uniq | toJson -}}
{{- end -}}
{{- end -}}

{{/* Not empty when state is in Valkey. */}}
{{- define "remit.hasStore" -}}
{{- if or .Values.store.secretName (.Values.config.store | default dict).url }}true{{ end -}}
{{- end -}}

{{- define "remit.address" -}}
{{- $host := ternary (printf "%s.%s.svc" (include "remit.serviceName" .) .Release.Namespace) "127.0.0.1" (eq .Values.shape "shared") -}}
{{ include "remit.scheme" . }}://{{ $host }}:{{ int .Values.ports.mcp }}
{{- end -}}

{{- define "remit.scheme" -}}
{{- $tls := .Values.config.tls -}}
{{- if and $tls (has "main" ($tls.listeners | default (list "main"))) }}https{{ else }}http{{ end -}}
{{- end -}}

{{/* Quoted, so that a file arrives byte for byte, whatever its line ends and indentation. */}}
{{- define "remit.fileEntries" -}}
{{- range $name, $text := . }}
  {{ quote $name }}: {{ quote $text }}
{{- end }}
{{- end -}}
