# A node comes to the emptied zone, and PD has three members again
# Reported in https://github.com/pingcap/tidb-operator/issues/259 (also #229, #2161, #1895).
# The symptom is the thread's; the set-up and the numbers are ours.
name: no-room-for-failover-cured
duration: 1h

nodePools:
  - name: db
    machineType: n2-standard-8
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 3

objects:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata:
      name: db
      annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 3, requests: {storage: 10Gi}}

events:
  - {at: 5m, removeNodes: {zone: us-central1-c}}
  - {at: 20m, addNodes: {pool: db, count: 1, zone: us-central1-c}}

expect:
  - {name: quorum holds, always: 'tidb["default/db"].quorum'}
  - {name: replacements do not pile up, always: 'workloads["default/db-pd"].desired <= 4'}
  - {name: one failover, that: 'tidb["default/db"].failovers == 1'}
  - {name: the replacements wait, always: 'workloads["default/db-pd"].pending == 2', from: 13m, until: 19m}
  - {name: three members are up, always: 'workloads["default/db-pd"].ready >= 3', from: 25m}
