# A budget that allows one disruption lets a node go, and a replica is always ready
# The cure for https://github.com/kubernetes/autoscaler/issues/7907 and /583.
name: budget-blocks-scale-down-cured
duration: 30m

nodePools:
  - name: main
    allocatable: {cpu: 4, memory: 16Gi}
    hourlyUSD: 0.15
    count: 2
    autoscale: {minPerZone: 1, maxPerZone: 2}

workloads:
  - {name: web, replicas: 2, cpu: 500m, memory: 512Mi}

objects:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}

expect:
  - {name: one node goes by 15m, at: 15m, that: nodes.ready == 1 && evictions.byCause.scaleDown == 1}
  - {name: a replica is always ready, always: 'workloads["default/web"].ready >= 1'}
