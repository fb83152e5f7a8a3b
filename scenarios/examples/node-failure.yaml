# A node goes silent: how long until its pods are back, and is there room for them?
name: node-failure
duration: 30m

nodePools:
  - name: general
    allocatable: {cpu: 4, memory: 16Gi, pods: 110}
    hourlyUSD: 0.19
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 3

workloads:
  - {name: web, replicas: 6, cpu: 500m, memory: 1Gi}
  - {name: api, replicas: 3, cpu: 1, memory: 2Gi}

events:
  - {name: failure, at: 5m, failNodes: {pool: general, count: 1, for: 15m}}

expect:
  - name: most of each workload keeps serving
    always: it.ready >= it.desired * 0.6
    forEach: workloads
  # Kubernetes waits 50s to notice, and pods tolerate 5m more.
  - name: everything is back within 7 minutes
    at: 12m
    that: it.ready == it.desired
    forEach: workloads
  - name: nothing is left without a node
    always: pods.pending == 0
