# A day of load: which nodes run hot, what is evicted, and is the threshold right?
name: hot-nodes
duration: 24h

nodePools:
  - name: general
    allocatable: {cpu: 8, memory: 32Gi, pods: 110}
    hourlyUSD: 0.39
    count: 6

workloads:
  - {name: web, replicas: 18, cpu: 500m, memory: 1Gi}
  - {name: reports, replicas: 4, cpu: 250m, memory: 2Gi}

traces:
  # For a real export: {file: cpu.csv}, or the JSON of a Prometheus range query.
  visitors: {daily: {min: 200m, max: 1, peakAt: 14h}, noise: 10%}
  nightly: {steps: {0s: 100m, 2h: 1500m, 4h: 100m}}

usage:
  - {workload: web, cpu: {trace: visitors}}
  - {workload: reports, cpu: {trace: nightly}}
  # Something outside Kubernetes takes much of one node for the afternoon.
  - {nodes: {names: [general-0]}, cpu: {steps: {12h: 60%, 17h: 0%}}}

controllers:
  # Try: simulate run hot-nodes.yaml --set controllers.evictor.enabled=false
  nodeScorer:
    cpu: {weight: 1, evictThreshold: 0.8}
    memory: {weight: 1, evictThreshold: 0.9}
  evictor: {}

expect:
  - name: no node is hot for long
    that: nodes.secondsAboveUsage.cpu80 < 900
  - name: a few evictions do it, and no pod is chased about
    that: evictions.byCause.load > 0 && evictions.byCause.load < 10 && evictions.repeats == 0
  - name: nearly all of web keeps serving
    always: workloads["default/web"].ready >= 17
