version: 1
name: stored
seed: 3
duration: 20m
startTime: 2025-01-01T00:00:00Z
nodePools:
  - {name: main, allocatable: {cpu: 2, memory: 8Gi, pods: 110}, hourlyUSD: 0.3, zones: [a, b], count: 2}
workloads:
  - {name: web, replicas: 2, cpu: 1, memory: 1Gi, pool: main}
traces:
  load: {steps: {0s: 100m, 10m: 500m}}
usage:
  - {workload: web, cpu: {trace: load}}
events:
  - {name: failure, at: 1m, failNodes: {names: [main-0], for: 15m}}
expect:
  - {name: nothing waits, always: pods.pending == 0}
  - {eventually: it.ready == it.desired, forEach: workloads, from: 2m, until: 10m}
