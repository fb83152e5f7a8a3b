# A first backoff longer than the provision time lets the autoscaler reach the pool that works
# The cure for https://github.com/kubernetes/autoscaler/issues/5903 and /4958.
name: backoff-too-short-cured
duration: 40m

nodePools:
  - {name: first, machineType: e2-standard-4, neverJoins: true, autoscale: {maxPerZone: 3, priority: 100}}
  - {name: second, machineType: e2-standard-4, neverJoins: true, autoscale: {maxPerZone: 3, priority: 50}}
  - {name: third, machineType: e2-standard-4, autoscale: {maxPerZone: 3, priority: 10}}

workloads:
  - {name: web, replicas: 1, cpu: 1, memory: 1Gi}

controllers:
  autoscaler: {expander: priority, initialNodeGroupBackoffDuration: 20m}

expect:
  - {name: the pod runs by 35m, at: 35m, that: 'pods.running == 1 && pools["third"].ready == 1'}
  - {name: each broken pool times out once, that: autoscaler.backoffs == 2}
