{{/* What values.schema.json cannot say. Every problem is reported at once, each under its value's name. */}}
{{- define "remit.check" -}}
{{- $lines := list -}}
{{- range list "required" "ownedKeys" "state" "references" "credentials" "isolation" -}}
  {{- range include (print "remit.problems." .) $ | splitList "\n" -}}
    {{- with trim . }}{{ $lines = append $lines (print "  " .) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if $lines }}{{ fail (printf "Remit cannot run with these values:\n%s\n" (uniq $lines | join "\n")) }}{{ end -}}
{{- end -}}

{{/* Each of these prints one problem a line. */}}
{{- define "remit.problems.required" -}}
{{- $v := .Values }}
{{- if not $v.image.repository }}
  image.repository: required. Build the Dockerfile, push the image and name it here.
{{- end }}
{{- if not (or $v.config.issuers $v.config.identity_providers ($v.podIdentity).enabled) }}
  config.issuers: required, such as [{issuer: https://orchestrator.example, jwks_file: jwks.json}]. Or set podIdentity.enabled, or config.identity_providers.
{{- end }}
{{- if and ($v.podIdentity).enabled (not ($v.podIdentity.grant).access) }}
  podIdentity.grant.access: required. It is the most that a pod's run may do: read, write or destructive.
{{- end }}
{{- with ($v.test).upstream }}
  {{- if not (hasKey ($v.config.upstreams | default dict) .) }}
  test.upstream: config.upstreams has no {{ . }}.
  {{- end }}
{{- end }}
{{- if not (hasKey $v.config "upstreams") }}
  config.upstreams: required, such as {github: {url: https://mcp.example/mcp}}.
{{- end }}
{{- if has $v.shape (list "deployment" "job") }}
  {{- if not $v.agent.image }}
  agent.image: required in the {{ $v.shape }} shape. For a gateway with no agent beside it, set shape: shared.
  {{- end }}
{{- else if $v.agent.image }}
  agent.image: the {{ $v.shape }} shape runs no agent. Remove it, or set shape: deployment.
{{- end }}
{{- if and $v.autoscaling.enabled (ne $v.shape "shared") }}
  autoscaling.enabled: only the shared shape scales itself. Set replicas.
{{- end }}
{{- if gt (int $v.autoscaling.minReplicas) (int $v.autoscaling.maxReplicas) }}
  autoscaling.minReplicas: more than autoscaling.maxReplicas.
{{- end }}
{{- $ports := list (int $v.ports.mcp) (int $v.ports.admin) (int $v.ports.health) }}
{{- if lt (len (uniq $ports)) 3 }}
  ports: mcp, admin and health must all differ.
{{- end }}
{{- range $v.agent.ports }}
  {{- if has (int .containerPort) $ports }}
  agent.ports: the gateway uses {{ int .containerPort }} in this pod. Move one of them, the gateway's under ports.
  {{- end }}
{{- end }}
{{- $drain := $v.config.drain_timeout | default 10 | toString }}
{{- if and (not (has $v.shape (list "embedded" "injected"))) (regexMatch "^[0-9]+[smh]?$" $drain) }}
  {{- $needed := regexFind "^[0-9]+" $drain | atoi | mul (get (dict "m" 60 "h" 3600) (trunc -1 $drain) | default 1) | add 10 }}
  {{- if lt (int ($v.pod.terminationGracePeriodSeconds | default 30)) $needed }}
  pod.terminationGracePeriodSeconds: the pod would be killed before config.drain_timeout ends. Set {{ $needed }} or more.
  {{- end }}
{{- end }}
{{- end -}}

{{- define "remit.problems.ownedKeys" -}}
{{- $config := .Values.config }}
{{- range $key, $instead := dict "listen" "ports.mcp" "health" "ports.health" "state_dir" "state" "signing_keys" "signingKeys" }}
  {{- if hasKey $config $key }}
  config.{{ $key }}: the chart sets this. Use {{ $instead }}.
  {{- end }}
{{- end }}
{{- range $key, $instead := dict "listen" "ports.admin" "token" "adminToken.secretName" }}
  {{- if hasKey ($config.admin | default dict) $key }}
  config.admin.{{ $key }}: the chart sets this. Use {{ $instead }}.
  {{- end }}
{{- end }}
{{- if and .Values.store.secretName ($config.store | default dict).url }}
  config.store.url: store.secretName is set too. Keep one.
{{- end }}
{{- if and (.Values.credentialKeys).secretName (hasKey ($config.credentials | default dict) "keys") }}
  config.credentials.keys: credentialKeys.secretName is set too. Keep one.
{{- end }}
{{- if has "health" (($config.tls | default dict).listeners | default list) }}
  config.tls.listeners: the probes and the PodMonitor use plain HTTP. Remove health.
{{- end }}
{{- $policy := $config.policy | default dict }}
{{- if .Values.policies }}
  {{- range $key, $_ := pick $policy "dir" "bundle" }}
  config.policy.{{ $key }}: policies is set too, and a gateway has one policy. Keep one.
  {{- end }}
  {{- if not (regexMatch "\\.rego( |$)" (keys .Values.policies | join " ")) }}
  policies: no name ends in .rego. Add the policy itself.
  {{- end }}
{{- else if and $policy (not $policy.dir) (not $policy.bundle) }}
  config.policy: there is no policy for it to apply to. Add policies, or config.policy.bundle.
{{- end }}
{{- if hasKey .Values.files "remit.yaml" }}
  files.remit.yaml: the chart writes this file. Use config.
{{- end }}
{{- range $key, $instead := dict "parallelism" "replicas" "template" "agent and pod" }}
  {{- if hasKey $.Values.job $key }}
  job.{{ $key }}: the chart sets this. Use {{ $instead }}.
  {{- end }}
{{- end }}
{{- if hasKey .Values.pod "containers" }}
  pod.containers: the chart sets this. Use agent, or shape: embedded for a pod of your own.
{{- end }}
{{- end -}}

{{- define "remit.problems.state" -}}
{{- $v := .Values }}
{{- $name := ternary "autoscaling.maxReplicas" "replicas" $v.autoscaling.enabled }}
{{- $pods := ternary $v.autoscaling.maxReplicas $v.replicas $v.autoscaling.enabled | int }}
{{- if include "remit.hasStore" . }}
  {{- if not $v.signingKeys.secretName }}
  signingKeys.secretName: required with a store, so that each pod accepts the tokens that another signed. Make a key with `remit keygen --out gateway.jwk`.
  {{- end }}
{{- else if include "remit.runsStayInPods" . }}
{{- else if eq $v.shape "injected" }}
  shape: any number of pods may be injected, and with no shared store each would grant a run its whole budget. Set store.secretName, or runsNeverSpanPods: true, or use podIdentity alone.
{{- else if gt $pods 1 }}
  {{ $name }}: {{ $pods }} pods with no shared store would each grant a run its whole budget, and miss a revocation. Set store.secretName, or runsNeverSpanPods: true.
{{- end }}
{{- if and (eq $v.shape "injected") $v.state.existingClaim }}
  state.existingClaim: injected pods cannot share one SQLite file. Use store.secretName.
{{- else if and (gt $pods 1) $v.state.existingClaim }}
  state.existingClaim: pods cannot share one SQLite file, and {{ $name }} is {{ $pods }}. Use store.secretName.
{{- end }}
{{- end -}}

{{/* Not empty when the user says so, or when a sidecar's only runs are those of its own pod. */}}
{{- define "remit.runsStayInPods" -}}
{{- with .Values -}}
{{- if or .runsNeverSpanPods (and (.podIdentity).enabled (ne .shape "shared") (not .config.issuers) (not .config.identity_providers)) }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* What would render well and then not start. */}}
{{- define "remit.problems.references" -}}
{{- $v := .Values }}
{{- $secrets := include "remit.secretNames" . | fromJsonArray }}
{{- $variables := list "HOME" "HOSTNAME" "PATH" }}
{{- range $v.gateway.env }}{{ $variables = append $variables .name }}{{ end }}
{{- $text := toJson $v.config | replace "$${" "" }}
{{- range regexFindAll "\\$\\{[A-Za-z_]\\w*\\}" $text -1 }}
  {{- if not (or $v.gateway.envFrom (has (trimAll "${}" .) $variables)) }}
  gateway.env: config uses {{ . }}, which is not set here.
  {{- end }}
{{- end }}
{{- $mounted := list "kubernetes.io" }}
{{- range $v.gateway.volumeMounts }}{{ $mounted = append $mounted (base .mountPath) }}{{ end }}
{{- range regexFindAll "(\"|file:)/run/secrets/[^/\"]+/" $text -1 }}
  {{- if not (has (base .) (concat $secrets $mounted)) }}
  secrets: config reads from /run/secrets/{{ base . }}, so list {{ base . }} here.
  {{- end }}
{{- end }}
{{- $readers := dict "config" (pick $v.config "pins") }}
{{- range $list := list "issuers" "identity_providers" }}
  {{- range $i, $issuer := get $v.config $list | default list }}{{ $_ := set $readers (printf "config.%s[%d]" $list $i) $issuer }}{{ end }}
{{- end }}
{{- range $place, $reader := $readers }}
  {{- range $key, $file := pick $reader "jwks_file" "ca_file" "token_file" "pins" }}
    {{- if not (or (regexMatch "^[/$]" (toString $file)) (hasKey $v.files (clean (toString $file)))) }}
  {{ $place }}.{{ $key }}: there is no {{ $file }} under files. Add it, as with --set-file 'files.{{ toString $file | replace "." "\\." }}={{ $file }}'.
    {{- end }}
  {{- end }}
{{- end }}
{{- $nearby := list }}
{{- range $v.config.issuers }}
  {{- if regexMatch "^https?://(localhost|127\\.0\\.0\\.1|\\[::1\\])[:/]" (toString .jwks_url) }}{{ $nearby = append $nearby . }}{{ end }}
{{- end }}
{{- if and $v.agent.image $nearby (eq (len $nearby) (len $v.config.issuers)) (not (or $v.pod.initContainers $v.config.identity_providers ($v.podIdentity).enabled)) }}
  config.issuers[0].jwks_url: the agent cannot serve the keys, since it starts only once the gateway has some. Use jwks_file.
{{- end }}
{{- range $key := list "files" "policies" }}
  {{- $size := 0 }}
  {{- range get $v $key }}{{ $size = add $size (len .) }}{{ end }}
  {{- if gt $size 900000 }}
  {{ $key }}: {{ $size }} bytes, and the limit is 900000, since a ConfigMap holds 1 MiB. Use config.policy.bundle, or a volume.
  {{- end }}
{{- end }}
{{- end -}}

{{/* These values end up in a ConfigMap, which far more people may read than a Secret. */}}
{{- define "remit.problems.credentials" -}}
{{- $v := .Values }}
{{- $holders := dict "policy" $v.config.policy "decision_log.upload" ($v.config.decision_log).upload }}
{{- range $name, $upstream := $v.config.upstreams }}{{ $_ := set $holders (print "upstreams." $name) $upstream }}{{ end }}
{{- range $name, $holder := $holders }}
  {{- range $section, $entries := pick ($holder | default dict) "headers" "read_headers" "env" }}
    {{- range $key, $value := $entries }}
      {{- if and (regexMatch "(?i)(^|[-_])(authorization|cookie|token|secret|password|api[-_]?key|access[-_]key)$" $key) (not (contains "${" (toString $value))) }}
  config.{{ $name }}.{{ $section }}.{{ $key }}: a credential cannot go in a ConfigMap. List its Secret under secrets, and write ${file:/run/secrets/NAME/KEY}.
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $secrets := dict
      "approvals.webhook.secret" (($v.config.approvals).webhook).secret
      "credentials.keys" (get ($v.config.credentials | default dict) "keys")
      "store.sentinel.password" (($v.config.store).sentinel).password
      "admin.sign_in.client_secret" (($v.config.admin).sign_in).client_secret }}
{{- if eq (toString (($v.config.approvals).webhook).format) "slack" }}{{ $_ := set $secrets "approvals.webhook.url" $v.config.approvals.webhook.url }}{{ end }}
{{- range $i, $provider := $v.config.identity_providers }}
  {{- $_ := set $secrets (printf "identity_providers[%d].sign_in.client_secret" $i) ($provider.sign_in).client_secret }}
{{- end }}
{{- range $name, $upstream := $v.config.upstreams }}
  {{- range $kind, $auth := $upstream.auth }}
    {{- if kindIs "map" $auth }}{{ $_ := set $secrets (printf "upstreams.%s.auth.%s.client_secret" $name $kind) $auth.client_secret }}{{ end }}
  {{- end }}
{{- end }}
{{- range $place, $value := $secrets }}
  {{- range kindIs "slice" $value | ternary $value (list $value) }}
    {{- if and . (not (contains "${" (toString .))) }}
  config.{{ $place }}: a credential cannot go in a ConfigMap. List its Secret under secrets, and write ${file:/run/secrets/NAME/KEY}.
    {{- end }}
  {{- end }}
{{- end }}
{{- if regexMatch "://[^/@:]*:[^$@][^@]*@" (($v.config.store | default dict).url | default "") }}
  config.store.url: a password cannot go in a ConfigMap. Put the URL in a Secret, and set store.secretName.
{{- end }}
{{- range $name, $text := $v.files }}
  {{- if regexMatch "PRIVATE KEY-----|\"d\"\\s*:\\s*\"" $text }}
  files.{{ $name }}: this holds a private key. Give the public half alone.
  {{- end }}
{{- end }}
{{- end -}}

{{/* An agent that can read the gateway's credentials can go round it. */}}
{{- define "remit.problems.isolation" -}}
{{- $v := .Values }}
{{- $secrets := concat (include "remit.secretNames" . | fromJsonArray) (include "remit.secretsInEnv" $v.gateway | fromJsonArray) }}
{{- $advice := "which is the gateway's. Give the agent a Secret of its own." }}
{{- range include "remit.secretsInEnv" $v.agent | fromJsonArray }}
  {{- if has . $secrets }}
  agent.env: it or agent.envFrom reads the Secret {{ . }}, {{ $advice }}
  {{- end }}
{{- end }}
{{- range $mount := $v.agent.volumeMounts }}
  {{- if regexMatch (include "remit.privateVolumes" $) $mount.name }}
  agent.volumeMounts: {{ $mount.name }} is the gateway's volume. Add one of the agent's own under pod.volumes.
  {{- end }}
  {{- range $volume := $v.pod.volumes }}
    {{- if eq $volume.name $mount.name }}
      {{- $names := list (dig "secret" "secretName" "" $volume) }}
      {{- range dig "projected" "sources" list $volume }}{{ $names = append $names (dig "secret" "name" "" .) }}{{ end }}
      {{- range $names }}
        {{- if has . $secrets }}
  agent.volumeMounts: {{ $mount.name }} holds the Secret {{ . }}, {{ $advice }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range list "shareProcessNamespace" "hostPID" }}
  {{- if get $v.pod . }}
  pod.{{ . }}: it would show the gateway's processes, and through /proc their files, to the agent. Remove it.
  {{- end }}
{{- end }}
{{- if and $v.pod.hostNetwork (ne $v.shape "shared") }}
  pod.hostNetwork: it would open the sidecar's loopback ports to the whole node. Remove it.
{{- end }}
{{- end -}}

{{/* A pattern for the names of the volumes that only the gateway may mount. */}}
{{- define "remit.privateVolumes" -}}
^remit-(config|policies|cluster|state|tmp|secret-[0-9]+)$
{{- end -}}

{{/* The Secrets that a container's environment reads, as a JSON list. */}}
{{- define "remit.secretsInEnv" -}}
{{- $names := list -}}
{{- range .env }}{{ $names = append $names (dig "valueFrom" "secretKeyRef" "name" "" .) }}{{ end -}}
{{- range .envFrom }}{{ $names = append $names (dig "secretRef" "name" "" .) }}{{ end -}}
{{- compact $names | toJson -}}
{{- end -}}
