# Metrics freeze at a peak, and the evictor goes on emptying a node that has long been idle.
# After https://github.com/koordinator-sh/koordinator/issues/1721. The set-up and the figures are Fleetsim's own.
name: frozen-metrics
duration: 30m

nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 0, bootTime: 0s}

workloads:
  - {name: web, replicas: 5, cpu: 400m, memory: 1Gi}

usage:
  - {nodes: {pool: first}, cpu: {steps: {3m: 72%, 5m: 0%}}}

controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
  evictor: {maxMetricAge: 24h, creditEvicted: false}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}
  - {at: 5m, freezeMetrics: {pool: first}}

expect:
  - {name: the node is hot for two minutes only, that: nodes.secondsAboveUsage.cpu80 == 120}
  - {name: one pod goes while it is hot, at: 9m, that: evictions.byCause.load == 1}
  - {name: more go when it is not, that: evictions.byCause.load > 2}
