# A warm pool whose cache lags makes no more pods than were asked for
# Reported in https://github.com/kubernetes-sigs/agent-sandbox/issues/1215
# There, about five times too many were made. Fleetsim's pool counts a pod from its creation, so it lacks that fault.
duration: 15m

nodePools:
  - {name: compute, machineType: n2-standard-32, zones: [us-central1-a], count: 8}

controllers:
  tenantPool: {warm: 4}

backends:
  kubernetes: {cacheLag: 30s}

expect:
  - {always: pods.created == 4}
  - {that: pods.running == 4}
