# The chart's defaults in the first release.
image:
  repository: gpu-labeller
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
config:
  sets: [gpu]
instance: ""
logFormat: text
deviceAccess: false
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
resources:
  requests:
    cpu: 5m
    memory: 20Mi
  limits:
    memory: 64Mi
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - operator: Exists
priorityClassName: ""
hostNetwork: false
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%
commonLabels: {}
commonAnnotations: {}
podLabels: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
serviceAccount:
  create: true
  name: ""
  annotations: {}
rbac:
  create: true
  events: true
admissionPolicy:
  enabled: true
  removableKeys: []
metrics:
  port: 9402
podMonitor:
  enabled: false
  interval: 60s
  labels: {}
networkPolicy:
  enabled: false
  flavor: kubernetes
  apiServerCIDRs: []
  apiServerPorts: [443, 6443]
  metricsFrom: []
