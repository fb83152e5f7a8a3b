duration: 10m
nodePools:
  - {name: general, machineType: n2-standard-8, zones: [us-central1-a], count: 3}
workloads:
  - {name: solver, replicas: 10, cpu: 100m, memory: 100Mi}
controllers:
  custom:
    licences: {perNode: 2}
