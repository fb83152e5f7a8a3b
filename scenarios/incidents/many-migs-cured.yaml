# Listing ten instance groups at a time takes a tenth as long
# The cure for https://github.com/kubernetes/autoscaler/issues/3704.
name: many-migs-cured
duration: 5m

nodePools:
  - &pool
    name: pool-0
    machineType: e2-standard-4
    zones: [us-central1-a, us-central1-b, us-central1-c]
    autoscale: {minPerZone: 1, maxPerZone: 3}
  - {<<: *pool, name: pool-1}
  - {<<: *pool, name: pool-2}
  - {<<: *pool, name: pool-3}
  - {<<: *pool, name: pool-4}
  - {<<: *pool, name: pool-5}
  - {<<: *pool, name: pool-6}
  - {<<: *pool, name: pool-7}
  - {<<: *pool, name: pool-8}
  - {<<: *pool, name: pool-9}

backends:
  gce: {listLatency: 2s}

controllers:
  autoscaler: {gceConcurrentRefreshes: 10}

expect:
  - {name: listing them all takes 6s, that: autoscaler.listings.maxSeconds == 6}
