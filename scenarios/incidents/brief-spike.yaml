# A spike of thirty seconds costs a pod its place.
# After https://github.com/koordinator-sh/koordinator/issues/987. The set-up and the figures are Fleetsim's own.
name: brief-spike
duration: 10m

nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 0, bootTime: 0s}

workloads:
  - {name: web, replicas: 5, cpu: 1200m, memory: 1Gi}

usage:
  - {nodes: {pool: first}, cpu: {steps: {5m: 30%, 5m30s: 0%}}}

backends:
  metrics: {window: 15s}

controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
  evictor: {breaches: 1}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: a pod is evicted, that: evictions.byCause.load >= 1}
