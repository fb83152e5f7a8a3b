# One pod overloads whichever node it is on, so the evictor leaves it and says why.
# After https://github.com/kubernetes-sigs/descheduler/issues/1695. The set-up and the figures are Fleetsim's own.
name: too-big-anywhere-cured
duration: 1h

nodePools:
  - {name: first, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 1}
  - {name: spare, allocatable: {cpu: 10, memory: 40Gi}, hourlyUSD: 0.5, count: 0, bootTime: 0s}

workloads:
  - {name: big, cpu: 1, memory: 1Gi}

usage:
  - {workload: big, cpu: 8500m}

controllers:
  nodeScorer: {cpu: {evictThreshold: 0.8}}
  evictor: {checkDestination: true}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: its node is hot throughout, that: nodes.secondsAboveUsage.cpu80 == 3600}
  - {name: it is never evicted, that: evictions.total == 0}
