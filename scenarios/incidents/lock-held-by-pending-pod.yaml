# A TiKV that the HA rule refuses keeps the scheduling lock, so a drained sibling never returns
# Reported in https://github.com/pingcap/tidb-operator/issues/3252 (also #1545).
# The symptom is the thread's; the set-up and the numbers are ours.
name: lock-held-by-pending-pod
duration: 30m

nodePools:
  - name: db
    machineType: n2-standard-8
    zones: [us-central1-a, us-central1-b]
    count: 3

objects:
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: local}
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk-0}
    spec:
      storageClassName: local
      capacity: {storage: 100Gi}
      accessModes: [ReadWriteOnce]
      local: {path: /mnt/disk}
      nodeAffinity:
        required:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [db-0]}]}]
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk-1}
    spec:
      storageClassName: local
      capacity: {storage: 100Gi}
      accessModes: [ReadWriteOnce]
      local: {path: /mnt/disk}
      nodeAffinity:
        required:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [db-1]}]}]
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk-2}
    spec:
      storageClassName: local
      capacity: {storage: 100Gi}
      accessModes: [ReadWriteOnce]
      local: {path: /mnt/disk}
      nodeAffinity:
        required:
          nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [db-2]}]}]
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata:
      name: db
      annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 1, requests: {storage: 10Gi}, nodeSelector: {topology.kubernetes.io/zone: us-central1-a}}
      tikv: {replicas: 3, requests: {storage: 100Gi}, storageClassName: local}

controllers:
  haPlacement: {holdLockOnFailure: true}

events:
  - {at: 5m, drainNodes: {zone: us-central1-b, for: 1m}}

expect:
  - {name: two zones leave no room for the third store, at: 4m, that: 'workloads["default/db-tikv"].pending == 1'}
  - {name: the drained store never returns, always: 'workloads["default/db-tikv"].pending == 2 && tidb["default/db"].storesDown == 1', from: 7m}
