# The autoscaler may give a node a suffix that is all digits, so an event may name one.
duration: 10m
nodePools: [{name: spot, machineType: e2-standard-4, count: 1, autoscale: {minPerZone: 1, maxPerZone: 3}}]
events:
  - {at: 5m, failNodes: {names: [spot-0, spot-4745]}}
expect:
  - {at: 6m, that: nodes.ready == 0}
