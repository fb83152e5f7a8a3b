# Nodes are preempted just before their turn in an upgrade. None may come back on the old machine type.
duration: 1h
machineTypes:
  old: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, hourlyUSD: 1}
  new: {allocatable: {cpu: 4, memory: 16Gi, pods: 110}, hourlyUSD: 2}
nodePools: [{name: main, machineType: old, count: 3}]
workloads: [{name: web, replicas: 6, cpu: 1}]
events:
  - {at: 5m, upgradeNodes: {pool: main, maxSurge: 1, machineType: new}}
  - {at: 5m, preemptNodes: {names: [main-0, main-1]}}
expect:
  - {that: upgrades.done == 3 && nodes.ready == 3 && cost.hourlyUSD == 6}
  - {that: 'workloads["default/web"].ready == 6'}
