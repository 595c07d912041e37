{{/* The pod's own identity: the cluster is one more identity provider, and its ServiceAccount tokens are access tokens. */}}
{{- define "remit.clusterProvider" -}}
{{- $identity := .Values.podIdentity -}}
issuer: {{ $identity.issuer | default "https://kubernetes.default.svc.cluster.local" | quote }}
jwks_url: {{ $identity.jwksUrl | default "https://kubernetes.default.svc/openid/v1/jwks" | quote }}
{{- /* The token opens the API server, so no other host is sent it. */}}
{{- if regexMatch "^(https://kubernetes\\.default(\\.svc[^/]*)?/|$)" ($identity.jwksUrl | default "") }}
ca_file: /run/remit-cluster/ca.crt
token_file: /run/remit-cluster/token
{{- end }}
audience: {{ include "remit.clusterName" . | quote }}
{{- /* Any pod of the cluster can ask for a token with this audience. */}}
users:
  {{- range $identity.serviceAccounts | default (list (print .Release.Namespace ":*")) }}
  - {{ print "system:serviceaccount:" . | quote }}
  {{- end }}
claims: [kubernetes.io]
{{- if ne (toString $identity.oneRunPerPod) "false" }}
run_claim: kubernetes.io.pod.uid
{{- end }}
grant: {{ toJson $identity.grant }}
{{- end -}}

{{/* The gateway reads the cluster's keys with the first. The agent's token, the second, opens nothing but this release. */}}
{{- define "remit.identityVolumes" -}}
- name: remit-cluster
  projected:
    defaultMode: {{ include "remit.secretMode" . }}
    sources:
      - serviceAccountToken: {path: token}
      - configMap: {name: kube-root-ca.crt}
{{- if ne .Values.shape "shared" }}
- name: remit-identity
  projected:
    sources:
      - serviceAccountToken:
          path: token
          audience: {{ include "remit.clusterName" . | quote }}
          expirationSeconds: {{ .Values.podIdentity.expirationSeconds | default 3600 | int }}
{{- end }}
{{- end -}}

{{- define "remit.agentEnvList" -}}
- {name: REMIT_URL, value: {{ include "remit.address" . | quote }}}
{{- if (.Values.podIdentity).enabled }}
- {name: REMIT_TOKEN_FILE, value: /run/remit/token}
{{- end }}
{{- end -}}

{{- define "remit.agentMountList" -}}
{{- if (.Values.podIdentity).enabled -}}
- {name: remit-identity, mountPath: /run/remit, readOnly: true}
{{- end -}}
{{- end -}}
