# The evictor subtracts what it has evicted until the five-minute average shows it.
# After https://github.com/koordinator-sh/koordinator/issues/990. The set-up and the figures are Fleetsim's own.
name: lagging-average-cured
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
  evictor: {creditEvicted: true, cooldown: 0s}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: two pods bring the node from 90% to 78%, that: evictions.byCause.load == 2}
  - {name: it is not hot again, that: nodes.secondsAboveUsage.cpu80 < 120}
