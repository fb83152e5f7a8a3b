# A five-minute average stays high after pods have left, so the evictor takes far more than it needs to.
# After https://github.com/koordinator-sh/koordinator/issues/990. The set-up and the figures are Fleetsim's own.
name: lagging-average
duration: 20m

nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 0, bootTime: 0s}

workloads:
  - {name: web, replicas: 10, cpu: 600m, memory: 1Gi}

usage:
  - {nodes: {pool: first}, cpu: 30%}

backends:
  metrics: {window: 5m}

controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
  evictor: {creditEvicted: false, cooldown: 0s}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: two pods would have been enough, that: evictions.byCause.load > 2}
