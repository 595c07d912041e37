{{- /* Adds the sidecar to a labelled pod. It uses JSONPatch, since ApplyConfiguration refuses atomic lists such as `args`. */}}
{{- $version := include "remit.mutationVersion" . }}
{{- if and (eq .Values.shape "injected") $version }}
{{- $name := include "remit.fullname" . }}
{{- $sidecars := include "remit.jobSidecar" . | fromYamlArray }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata: {{- include "remit.admissionMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
    objectSelector:
      matchLabels: {remit-gateway/inject: {{ quote $name }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: has-no-sidecar-yet
      expression: "!object.spec.?initContainers.orValue([]).exists(it, it.name == 'remit')"
  variables:
    - name: agents
      expression: >-
        object.metadata.?annotations[?'remit-gateway/containers'].hasValue()
        ? object.metadata.annotations['remit-gateway/containers'].split(',').map(it, it.trim())
        : object.spec.containers.map(it, string(it.name))
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: 'add', path: '/metadata/labels/remit-gateway~1instance', value: {{ toJson $name }}}]
          + (has(object.spec.initContainers) ? [] : [JSONPatch{op: 'add', path: '/spec/initContainers', value: []}])
          + (object.spec.restartPolicy != 'Never' ? [] :
          [JSONPatch{op: 'add', path: '/spec/initContainers/-', value: {{ include "remit.cel" (first $sidecars) }}}])
          + [JSONPatch{op: 'add', path: '/spec/initContainers/-', value: {{ include "remit.cel" (last $sidecars) }}}]
          + (has(object.spec.volumes) ? [] : [JSONPatch{op: 'add', path: '/spec/volumes', value: []}])
          {{- range concat (include "remit.volumes" . | fromYamlArray) (.Values.pod.volumes | default list) }}
          + [JSONPatch{op: 'add', path: '/spec/volumes/-', value: {{ include "remit.cel" . }}}]
          {{- end }}
          {{- with .Values.pod.imagePullSecrets }}
          + (has(object.spec.imagePullSecrets) ? [] : [JSONPatch{op: 'add', path: '/spec/imagePullSecrets', value: []}])
          {{- range . }}
          + [JSONPatch{op: 'add', path: '/spec/imagePullSecrets/-', value: {{ include "remit.cel" . }}}]
          {{- end }}
          {{- end }}
          {{- range $field, $template := dict "env" "remit.agentEnv" "volumeMounts" "remit.agentMounts" }}
          + object.spec.containers.transformList(i, it, !has(it.{{ $field }}),
          JSONPatch{op: 'add', path: '/spec/containers/' + string(i) + '/{{ $field }}', value: []})
          {{- range include $template $ | fromYamlArray | reverse }}
          + object.spec.containers.transformList(i, it, it.name in variables.agents,
          JSONPatch{op: 'add', path: '/spec/containers/' + string(i) + '/{{ $field }}/0', value: {{ include "remit.cel" . }}})
          {{- end }}
          {{- end }}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata: {{- include "remit.admissionMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "remit.clusterName" . | quote }}
{{- end }}
