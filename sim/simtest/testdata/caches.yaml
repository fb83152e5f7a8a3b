duration: 1h
nodePools:
  - {name: general, machineType: n2-standard-8, zones: [us-central1-a], count: 3}
objects:
  - {apiVersion: example.com/v1, kind: Cache, metadata: {name: sessions}, spec: {size: 3}}
