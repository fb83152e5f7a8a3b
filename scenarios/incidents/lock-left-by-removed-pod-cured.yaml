# The stale claim is marked for deferred deletion, so its lock is taken over
# Reported in https://github.com/pingcap/tidb-operator/issues/442.
# The symptom is the thread's; the set-up and the numbers are ours.
name: lock-left-by-removed-pod-cured
duration: 15m

nodePools:
  - name: db
    machineType: n2-standard-8
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 3

objects:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: pd-db-pd-4
      labels:
        app.kubernetes.io/name: tidb-cluster
        app.kubernetes.io/managed-by: tidb-operator
        app.kubernetes.io/instance: db
        app.kubernetes.io/component: pd
      annotations:
        tidb.pingcap.com/pod-scheduling: "2024-12-31T00:00:00Z"
        tidb.pingcap.com/pvc-defer-deleting: "2024-12-31T01:00:00Z"
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata:
      name: db
      annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 3, requests: {storage: 10Gi}}

controllers:
  haPlacement: {holdLockOnFailure: true}

expect:
  - {name: all three PD run, always: 'workloads["default/db-pd"].ready == 3 && tidb["default/db"].quorum'}
