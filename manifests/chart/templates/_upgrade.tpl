{{/*
`helm upgrade --reuse-values` takes the installed release's defaults in place of values.yaml. So each value that has been
added since the first release stands here too, and a template includes this before it reads one of them.
*/}}
{{- define "gpu-labeller.addNewValues" -}}
{{- $values := .Values }}
{{- $added := dict
    "nvml" (dict "mode" "off" "runtimeClassName" "nvidia" "driverRoot" "/run/nvidia/driver" "pluginConfigMap" ""
      "nodeSelector" (dict "nvidia.com/gpu.deploy.client" "true")
      "resources" (dict "requests" (dict "cpu" "5m" "memory" "32Mi") "limits" (dict "memory" "256Mi")))
    "admissionPolicy" (dict "removableTaints" list "removableCondition" false)
    "prometheusRule" (dict "enabled" false)
    "grafanaDashboard" (dict "enabled" false "labels" (dict "grafana_dashboard" "1"))
    "networkPolicy" (dict "dns" true) }}
{{- /* With current defaults, a value is missing only because the user has removed it. */}}
{{- if not (and (hasKey $values "prometheusRule") (hasKey $values.admissionPolicy "removableTaints") (hasKey $values.networkPolicy "dns")) }}
{{- range $section, $defaults := $added }}
{{- $given := get $values $section | default dict }}
{{- range $key, $default := $defaults }}
{{- if not (hasKey $given $key) }}
{{- $_ := set $given $key $default }}
{{- end }}
{{- end }}
{{- $_ := set $values $section $given }}
{{- end }}
{{- end }}
{{- end }}
