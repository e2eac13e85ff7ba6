{{- $instances := include "gpu-labeller.instances" . }}
{{- $record := dict }}
{{- if gt (fromJsonArray $instances | len) 1 }}
{{- $record = dict "gpu-labeller.feature.node.kubernetes.io/instances" $instances }}
{{- end }}
{{- range include "gpu-labeller.workloads" . | fromJsonArray }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .name | quote }}
  namespace: {{ include "gpu-labeller.namespace" $ | quote }}
  {{- include "gpu-labeller.metadata" (dict "root" $ "annotations" $record) | nindent 2 }}
data:
  config.yaml: |
    {{- toYaml .config | nindent 4 }}
{{- end }}
