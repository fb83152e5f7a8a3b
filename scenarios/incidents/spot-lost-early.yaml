# A new spot node is preempted, there is no other to be had, and its pod is down for the hour
# Reported in https://github.com/kubernetes/autoscaler/issues/2557.
name: spot-lost-early
duration: 2h

nodePools:
  - {name: spot, machineType: e2-standard-4, spot: true, autoscale: {maxPerZone: 3}}

workloads:
  - {name: web, replicas: 1, cpu: 1, memory: 1Gi}

controllers:
  autoscaler: {expander: price}

events:
  - {at: 2m, stockout: {pool: spot, for: 1h}}
  - {at: 2m, preemptNodes: {pool: spot}}

expect:
  - {name: the pod starts on a spot node, at: 115s, that: 'pods.running == 1 && pools["spot"].ready == 1'}
  - {name: the group backs off, at: 10m, that: autoscaler.backoffs >= 1}
  - {name: the pod is down for the hour, always: 'workloads["default/web"].ready == 0', from: 3m, until: 62m}
  - {name: it returns with the capacity, that: 'workloads["default/web"].ready == 1'}
