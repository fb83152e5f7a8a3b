# A pod names its node while a lagging scheduler gives the same room to another.
# That breaks no invariant: the kubelet refuses the later pod, and its replacement waits.
duration: 30m
nodePools: [{name: n, allocatable: {cpu: 4, memory: 16Gi, pods: 20}, hourlyUSD: 0.2, count: 1}]
workloads:
  - {name: web, replicas: 0, cpu: 3}
  - {name: pinned, replicas: 0, cpu: 3, podSpec: {nodeName: n-0}}
backends:
  kubernetes: {cacheLag: 2s}
events:
  - {at: 5m, scale: {workload: web, replicas: 1}}
  - {at: 5m1s, scale: {workload: pinned, replicas: 1}}
expect:
  - {name: the node never runs both, always: pods.running <= 1}
  - {that: 'workloads["default/pinned"].ready == 1 && workloads["default/web"].pending == 1'}
  - {name: one pod is refused, that: pods.created == 3}
