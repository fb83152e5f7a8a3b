duration: 1h
nodePools:
  - {name: general, allocatable: {cpu: 4, memory: 16Gi, pods: 10}, hourlyUSD: 0.2, count: 2}
objects:
  - {apiVersion: example.com/v1, kind: Cache, metadata: {name: sessions}, spec: {size: 3}}
