{{/*
A JSON list of the DaemonSets of this release, each with its own config file. There is a second one only with
nvml.mode "runtime", because the pod that tells NVIDIA's operator of a GPU must start before NVIDIA's runtime exists.
*/}}
{{- define "gpu-labeller.workloads" -}}
{{- include "gpu-labeller.addNewValues" . }}
{{- $values := .Values }}
{{- $mode := $values.nvml.mode | toString }}
{{- $config := $values.config | default dict | deepCopy }}
{{- $sets := ternary $config.sets (list "gpu") (hasKey $config "sets") }}
{{- $nvidia := $config.nvidia | default dict }}
{{- if $values.nvml.pluginConfigMap }}
{{- $nvidia = merge $nvidia (dict "pluginConfig" "/etc/device-plugin") }}
{{- end }}
{{- if eq $mode "driverRoot" }}
{{- $nvidia = merge $nvidia (dict "library" (printf "/driver-root/%s" (include "gpu-labeller.driverRootName" .) | trimSuffix "/")) }}
{{- end }}
{{- if $nvidia }}
{{- $_ := set $config "nvidia" $nvidia }}
{{- end }}
{{- $main := dict "name" (include "gpu-labeller.fullname" .) "app" (include "gpu-labeller.name" .) "config" $config
    "instance" $values.instance "port" $values.metrics.port "privileged" (or $values.deviceAccess (eq $mode "driverRoot"))
    "deviceAccess" $values.deviceAccess "driverRoot" (eq $mode "driverRoot") "osRelease" (has "system" $sets)
    "resources" (ternary $values.nvml.resources $values.resources (eq $mode "driverRoot")) "nodeSelector" $values.nodeSelector }}
{{- $workloads := list $main }}
{{- if eq $mode "runtime" }}
{{- /* The second instance adopts the labels, and the first releases them, so that none lapses in between. */}}
{{- $own := merge (dict "sets" (list "nvidia") "adopt" true) (pick $config "interval" "hold" "devices" "nvidia") }}
{{- $_ := set $config "sets" (without $sets "nvidia") }}
{{- $_ = set $config "release" (append ($config.release | default list) "nvidia" | uniq) }}
{{- $workloads = append $workloads (dict "name" (printf "%s-nvml" ($main.name | trunc 58 | trimSuffix "-"))
    "app" (printf "%s-nvml" ($main.app | trunc 58 | trimSuffix "-")) "config" $own
    "instance" (printf "%s-nvml" ($values.instance | trunc 52) | trimPrefix "-")
    "port" (ternary (add1 $values.metrics.port) $values.metrics.port $values.hostNetwork)
    "runtimeClassName" $values.nvml.runtimeClassName "resources" $values.nvml.resources
    "nodeSelector" (merge dict ($values.nvml.nodeSelector | default dict) ($values.nodeSelector | default dict))) }}
{{- end }}
{{- toJson $workloads }}
{{- end }}

{{/*
NVIDIA's driver container mounts its root anew at each start. A pod that mounted that directory itself would keep the
old one busy, so its parent is mounted instead, with the host's later mounts propagated.
*/}}
{{- define "gpu-labeller.driverRootName" -}}
{{ .Values.nvml.driverRoot | clean | base | trimPrefix "/" }}
{{- end }}

{{/* Selects the pods of every DaemonSet of this release. */}}
{{- define "gpu-labeller.allPods" -}}
{{- $workloads := include "gpu-labeller.workloads" . | fromJsonArray }}
{{- if eq (len $workloads) 1 -}}
matchLabels:
  {{- include "gpu-labeller.selector" . | nindent 2 }}
{{- else -}}
matchLabels:
  app.kubernetes.io/instance: {{ .Release.Name | quote }}
matchExpressions:
  - key: app.kubernetes.io/name
    operator: In
    values: [{{ range $i, $one := $workloads }}{{ if $i }}, {{ end }}{{ quote $one.app }}{{ end }}]
{{- end }}
{{- end }}

{{- define "gpu-labeller.image" -}}
{{- $registry := dig "imageRegistry" "" (.Values.global | default dict) | default "" | trimSuffix "/" }}
{{- $repository := .Values.image.repository }}
{{- if $registry }}
{{- /* The first part of a name is a registry if it has a dot or a port, or is localhost. */}}
{{- $repository = printf "%s/%s" $registry (regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "") }}
{{- end }}
{{- with .Values.image }}
{{- $repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* The fields that every pod of this release has. Takes root and nodeSelector. */}}
{{- define "gpu-labeller.podFields" -}}
{{- $values := .root.Values }}
{{- $fields := pick $values "affinity" "tolerations" "priorityClassName" "hostNetwork" }}
{{- $_ := set $fields "nodeSelector" .nodeSelector }}
{{- $secrets := $values.imagePullSecrets | default list }}
{{- range dig "imagePullSecrets" list ($values.global | default dict) }}
{{- $secrets = append $secrets (kindIs "string" . | ternary (dict "name" .) .) }}
{{- end }}
{{- $_ = set $fields "imagePullSecrets" $secrets }}
{{- $context := $values.podSecurityContext | default dict }}
{{- if .root.Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- /* OpenShift gives each namespace a range of users, and refuses any other. */}}
{{- $context = omit $context "runAsUser" "runAsGroup" }}
{{- end }}
{{- $_ = set $fields "securityContext" $context }}
{{- $given := dict "enableServiceLinks" false }}
{{- range $name, $value := $fields }}
{{- if $value }}
{{- $_ = set $given $name $value }}
{{- end }}
{{- end }}
{{- toYaml $given }}
{{- end }}
