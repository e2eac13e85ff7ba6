{{- /* Refuses what the program would refuse, where the schema cannot tell. It renders nothing. */}}
{{- $config := .Values.config | default dict }}
{{- $health := $config.health | default dict }}

{{- $declared := include "gpu-labeller.declaredKeys" . | fromYaml | values | join "|" | printf "^(%s)$" }}
{{- $bytes := dict }}
{{- range $config.rules }}
{{- range $key, $value := .set }}
{{- $prefix := regexFind "^.*/" $key }}
{{- $_ := set $bytes $prefix (add (len $prefix) 5) }}
{{- $_ = set $bytes $key (add (len (base $key)) 3) }}
{{- range regexFindAll "\\$\\{[^}]*" $value -1 }}
{{- $name := trimPrefix "${" . | trim }}
{{- if not (or (regexMatch $declared $name) (regexMatch $declared (print "gpu-labeller.feature.node.kubernetes.io/" $name))) }}
{{- fail (printf "config.rules: the value of %s copies %q, but no label set has that key" $key $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $total := 0 }}
{{- range $bytes }}
{{- $total = add $total . }}
{{- end }}
{{- if gt $total 8000 }}
{{- fail "config.rules: the keys that the rules set do not fit in the state annotation, whose limit is 8 KiB; use fewer rules" }}
{{- end }}

{{- $models := include "gpu-labeller.models" . | replace "\n" " " | splitList " " }}
{{- range $config.devices }}
{{- $models = append $models .model }}
{{- end }}
{{- range $model, $count := $health.expect }}
{{- if not (has $model $models) }}
{{- fail (printf "config.health.expect: neither the catalogue nor config.devices has the model %q; spell it as the label model does" $model) }}
{{- end }}
{{- end }}

{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 }}
{{- range $name, $duration := dict "interval" $config.interval "hold" $config.hold "health.grace" $health.grace }}
{{- $ms := 0.0 }}
{{- range regexFindAll "[0-9.]+(ms|s|m|h)" (toString $duration) -1 }}
{{- $ms = addf $ms (mulf (regexFind "[0-9.]+" . | float64) (get $units (regexFind "[a-z]+" .))) }}
{{- end }}
{{- if or (gt $ms 31536000000.0) (and $duration (eq $name "interval") (lt $ms 1.0)) }}
{{- fail (printf "config.%s: %s is not between a millisecond and a year" $name $duration) }}
{{- end }}
{{- end }}
