# A budget that allows no disruption keeps two nearly idle nodes
# For each node, the report names the pod on it that the budget holds.
# Reported in https://github.com/kubernetes/autoscaler/issues/7907 and /583.
name: budget-blocks-scale-down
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
    spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}

expect:
  - {name: both nodes stay, always: nodes.ready == 2}
  - {name: no pod is evicted, that: evictions.total == 0}
