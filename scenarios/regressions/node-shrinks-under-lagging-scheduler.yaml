# A node comes back smaller, and a lagging scheduler binds a pod that fitted the old one.
# That breaks no invariant: the kubelet refuses the pod, and its replacement waits.
duration: 30m
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: x}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 10}}}
workloads: [{name: web, replicas: 0, cpu: 3}]
backends:
  kubernetes: {cacheLag: 3s}
events:
  - {at: 5m, scale: {workload: web, replicas: 1}}
  - {at: 5m1s, delete: {kind: Node, name: x}}
  - {at: 5m2s, apply: {objects: [{apiVersion: v1, kind: Node, metadata: {name: x}, status: {allocatable: {cpu: 1, memory: 4Gi, pods: 10}}}]}}
expect:
  - {name: the pod never runs, always: pods.running == 0}
  - {name: it is refused once, that: pods.created == 2 && pods.pending == 1}
