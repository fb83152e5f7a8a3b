# A pod's affinity still brings it back, but a cooldown bounds how often it is evicted.
# After https://github.com/kubernetes-sigs/descheduler/issues/994 and https://github.com/kubernetes-sigs/descheduler/issues/424. The set-up and the figures are Fleetsim's own.
name: back-to-the-same-node-cured
duration: 1h

nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 0, bootTime: 0s}

workloads:
  - name: sticky
    cpu: 1
    memory: 1Gi
    podSpec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: fleetsim.io/pool, operator: In, values: [first]}]}

usage:
  - {nodes: {pool: first}, cpu: 40%}
  - {workload: sticky, cpu: 5}

controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
  evictor: {cooldown: 5m}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: it is evicted at most twelve times an hour, that: evictions.byCause.load > 0 && evictions.byCause.load <= 12}
