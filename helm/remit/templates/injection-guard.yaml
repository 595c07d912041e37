{{- /*
Refuses a labelled pod that has no sidecar, in any namespace, since a label with a typo or in the wrong place would
otherwise run an agent ungoverned. A pod of this release must also keep the gateway's credentials from its other containers.
*/}}
{{- if eq .Values.shape "injected" }}
{{- $secrets := concat (include "remit.secretNames" . | fromJsonArray) (include "remit.secretsInEnv" .Values.gateway | fromJsonArray) }}
{{- $gateway := include "remit.container" . | fromYaml }}
{{- $check := include "remit.startCheck" . | fromYaml }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "remit.admissionMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: remit-gateway/inject, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  matchConditions:
    - name: the-label-is-new
      expression: >-
        'remit-gateway/inject' in object.metadata.?labels.orValue({}) && (oldObject == null ||
        oldObject.metadata.?labels[?'remit-gateway/inject'] != object.metadata.labels[?'remit-gateway/inject'])
  variables:
    - name: release
      expression: object.metadata.labels['remit-gateway/inject']
    - name: foreign
      expression: request.namespace != {{ toJson .Release.Namespace }} || variables.release != {{ include "remit.fullname" . | toJson }}
    - name: sidecars
      expression: object.spec.?initContainers.orValue([]).filter(it, it.name == 'remit' && it.?restartPolicy.orValue('') == 'Always')
    - name: others
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]).filter(it, it.name != 'remit'
        && !(it.name == 'remit-check' && it.image.endsWith({{ base $check.image | toJson }})
        && it.?command.orValue([]) == {{ toJson $check.command }} && it.?args.orValue([]) == {{ toJson $check.args }}))
    - name: secrets
      expression: {{ $secrets | default list | toJson | quote }}
    - name: privateVolumes
      expression: >-
        object.spec.?volumes.orValue([]).filter(it, it.name.matches({{ include "remit.privateVolumes" . | toJson }})
        || it.?secret.?secretName.orValue('') in variables.secrets
        || it.?projected.?sources.orValue([]).exists(source, source.?secret.?name.orValue('') in variables.secrets)).map(it, it.name)
  validations:
    - expression: size(variables.sidecars) == 1 && object.metadata.labels[?'remit-gateway/instance'].orValue('') == variables.release
      messageExpression: >-
        'This pod asks for the Remit sidecar of ' + variables.release + ' and did not get it. The label must name a release of shape
        injected in this namespace and be there when the pod is made, and the cluster must serve MutatingAdmissionPolicy.'
    - expression: >-
        variables.foreign || variables.sidecars.all(it,
        it.image.endsWith({{ base $gateway.image | toJson }}) && !has(it.command) && it.?args.orValue([]) == {{ toJson $gateway.args }})
      message: This pod has an init container called remit that is not the Remit sidecar. Rename or remove it.
    - expression: >-
        variables.foreign || !(object.spec.?shareProcessNamespace.orValue(false) || object.spec.?hostPID.orValue(false)
        || object.spec.?hostNetwork.orValue(false))
      message: shareProcessNamespace, hostPID and hostNetwork would open the Remit sidecar to others. Remove them.
    - expression: >-
        variables.foreign || !variables.others.exists(it,
        it.?volumeMounts.orValue([]).exists(mount, mount.name in variables.privateVolumes)
        || it.?env.orValue([]).exists(entry, entry.?valueFrom.?secretKeyRef.?name.orValue('') in variables.secrets)
        || it.?envFrom.orValue([]).exists(entry, entry.?secretRef.?name.orValue('') in variables.secrets))
      message: A container reads a volume or Secret of the Remit sidecar, and so could go round it. Give it one of its own.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "remit.admissionMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "remit.clusterName" . | quote }}
  validationActions: [Deny]
{{- end }}
