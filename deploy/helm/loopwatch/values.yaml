image:
  # Where you pushed the image built from deploy/image/Containerfile.
  repository: loopwatch
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# probes: the application loads a probe from a shared volume.
# attach: the application's container is left as it is, and the agent reads the processes that
#         config.attach selects from outside. Implies shareProcessNamespace.
mode: probes

# Lets the agent read a sleeping thread's stack on nodes with Yama. The application is then no
# longer pid 1, which images built on s6 or systemd refuse.
shareProcessNamespace: false

# What loopwatch.env sets in the application's container.
app:
  # The `process` label. Empty: the script's or program's name.
  name: ""
  # Which probes to load.
  node: true
  native: true
  # The application's own NODE_OPTIONS and LD_PRELOAD; the probe is added after them.
  # "$(NODE_OPTIONS)" keeps a value that comes from envFrom.
  nodeOptions: ""
  ldPreload: ""

# The agent's configuration file (docs/configuration.md). A change needs no restart.
config:
  threshold: 100ms
  log_format: json

# Only metrics and health answer on the pod's address. "[::]" is every address, IPv4 and IPv6.
listenHost: "[::]"
port: 9473

# Every key is optional, but native stacks need the application's user and group.
# Unset, they are the pod's, and failing that 65532.
securityContext: {}
  # runAsUser: 1000
  # runAsGroup: 1000

# Runs the agent as root with SYS_PTRACE, DAC_READ_SEARCH and PERFMON, for attach on nodes with Yama.
# Only the `privileged` Pod Security level admits this.
tracingCapabilities: false

# The limits are far above what was measured (docs/performance.md): a throttled agent reports late,
# and one that is killed for memory takes the pod out of its Services until it is back.
resources:
  requests:
    cpu: 20m
    memory: 32Mi
  limits:
    cpu: 500m
    memory: 256Mi

# The timing of loopwatch.livenessProbe. config.unhealthy_after is the stall that fails it.
appLiveness:
  periodSeconds: 10
  failureThreshold: 3

# The prometheus.io/* annotations of loopwatch.podAnnotations.
scrapeAnnotations: false

# These two need the Prometheus Operator. `labels` must match your Prometheus's selectors.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
# The rules cover every agent that a Prometheus scrapes, so enable them in one release only.
prometheusRule:
  enabled: false
  labels: {}
  # Overrides the loopwatch:threshold:NAME rules, as in {stuck_seconds: 10}.
  thresholds: {}
  # Where your copy of the runbook is.
  runbookUrl: docs/runbook.md

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# A Node.js Deployment that stalls by itself.
demo:
  enabled: false
  image: node:24-slim
