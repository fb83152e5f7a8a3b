# One pod overloads whichever node it is on, and is chased round the cluster.
# After https://github.com/kubernetes-sigs/descheduler/issues/1695. The set-up and the figures are Fleetsim's own.
name: too-big-anywhere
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
  evictor: {checkDestination: false}

events:
  - {at: 1m, addNodes: {pool: spare, count: 2}}

expect:
  - {name: it is evicted about every five minutes, that: evictions.byCause.load >= 11 && evictions.byCause.load <= 12}
  - {name: all but the first are repeats, that: evictions.repeats == evictions.byCause.load - 1}
