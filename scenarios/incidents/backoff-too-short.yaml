# Two broken pools take turns timing out, and the pool that works waits for 90 minutes
# Each one's backoff is over before the other's 15 minutes are.
# Reported in https://github.com/kubernetes/autoscaler/issues/5903 and /4958.
name: backoff-too-short
duration: 100m

nodePools:
  - {name: first, machineType: e2-standard-4, neverJoins: true, autoscale: {maxPerZone: 3, priority: 100}}
  - {name: second, machineType: e2-standard-4, neverJoins: true, autoscale: {maxPerZone: 3, priority: 50}}
  - {name: third, machineType: e2-standard-4, autoscale: {maxPerZone: 3, priority: 10}}

workloads:
  - {name: web, replicas: 1, cpu: 1, memory: 1Gi}

controllers:
  autoscaler: {expander: priority, initialNodeGroupBackoffDuration: 5m}

expect:
  - {name: the third pool is not tried, always: 'pools["third"].added == 0 && pods.pending == 1', until: 90m}
  - {name: the others time out six times, that: autoscaler.backoffs == 6}
