# A traffic peak during a stockout: what the autoscaler buys, where, and the bill
name: autoscaling
duration: 2h

nodePools:
  - name: spot
    machineType: e2-standard-4
    spot: true
    zones: [us-central1-a, us-central1-b]
    autoscale: {maxPerZone: 10}
  - name: standard
    machineType: e2-standard-4
    zones: [us-central1-a, us-central1-b]
    autoscale: {minPerZone: 1, maxPerZone: 10}

workloads:
  - {name: web, replicas: 6, cpu: 1, memory: 2Gi}

controllers:
  autoscaler: {expander: price}

events:
  - {at: 5m, stockout: {pool: spot, for: 30m}}
  - {name: peak, at: 10m, scale: {workload: web, replicas: 24}}
  - {name: calm, at: 1h, scale: {workload: web, replicas: 6}}

expect:
  - {name: the peak is served within 5 minutes, at: 15m, that: 'workloads["default/web"].ready == 24'}
  - {name: the extra nodes go again, that: nodes.ready <= 3}
  - {name: it costs under $2, that: cost.usd < 2}
