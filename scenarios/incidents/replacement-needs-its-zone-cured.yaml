# A node comes to the failed zone, and the replacement TiKV lands on it
# Reported in https://github.com/pingcap/tidb-operator/issues/3407.
# The symptom is the thread's; the set-up and the numbers are ours.
name: replacement-needs-its-zone-cured
duration: 1h10m

nodePools:
  - name: db
    machineType: n2-standard-8
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 5

objects:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata:
      name: db
      annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 3, maxFailoverCount: 0, requests: {storage: 10Gi}}
      tikv: {replicas: 3, requests: {cpu: 6, storage: 100Gi}}

events:
  - {at: 5m, failNodes: {zone: us-central1-c}}
  - {at: 50m, addNodes: {pool: db, count: 1, zone: us-central1-c}}

expect:
  - {name: PD takes 30m to call the store Down, always: 'tidb["default/db"].failovers == 0', until: 40m}
  - {name: the replacement waits, always: 'tidb["default/db"].failovers == 1 && workloads["default/db-tikv"].pending == 1', from: 42m, until: 49m}
  - {name: it lands on the new node, always: 'workloads["default/db-tikv"].ready == 3 && pods.pending == 0', from: 55m}
