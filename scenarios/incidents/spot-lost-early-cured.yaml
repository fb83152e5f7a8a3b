# With an on-demand pool to fall back on, the pod of a lost spot node soon runs again
# The cure for https://github.com/kubernetes/autoscaler/issues/2557.
name: spot-lost-early-cured
duration: 30m

nodePools:
  - {name: spot, machineType: e2-standard-4, spot: true, autoscale: {maxPerZone: 3}}
  - {name: standard, machineType: e2-standard-4, autoscale: {maxPerZone: 3}}

workloads:
  - {name: web, replicas: 1, cpu: 1, memory: 1Gi}

controllers:
  autoscaler: {expander: price}

events:
  - {at: 2m, stockout: {pool: spot, for: 1h}}
  - {at: 2m, preemptNodes: {pool: spot}}

expect:
  - {name: the pod starts on a spot node, at: 115s, that: 'pods.running == 1 && pools["spot"].ready == 1'}
  - {name: it runs again by 20m, at: 20m, that: 'workloads["default/web"].ready == 1 && pools["standard"].ready == 1'}
