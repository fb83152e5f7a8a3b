# A surge upgrade to larger machines, held to a disruption budget
name: node-upgrade
duration: 1h

nodePools:
  - name: main
    machineType: e2-standard-4
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 6

workloads:
  - {name: web, replicas: 12, cpu: 1, memory: 2Gi}

objects:
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}

events:
  - {name: upgrade, at: 5m, upgradeNodes: {pool: main, maxSurge: 2, machineType: n2-standard-4}}

expect:
  - {name: one replica is down at most, always: 'workloads["default/web"].ready >= 11'}
  - {name: every node is replaced by 20m, at: 20m, that: upgrades.done == 6 && upgrades.forced == 0}
