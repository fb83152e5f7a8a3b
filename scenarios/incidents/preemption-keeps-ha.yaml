# Three new PD find every node full, and wait
# Reported in https://github.com/pingcap/tidb-operator/issues/1968.
# The symptom is the thread's; the set-up and the numbers are ours.
name: preemption-keeps-ha
duration: 15m

nodePools:
  - name: db
    allocatable: {cpu: 4, memory: 16Gi, pods: 110}
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 3

workloads:
  - {name: filler, replicas: 12, cpu: 1}

events:
  - at: 1m
    apply:
      objects:
        - apiVersion: pingcap.com/v1alpha1
          kind: TidbCluster
          metadata:
            name: db
            annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
          spec:
            schedulerName: tidb-scheduler
            pd: {replicas: 3, requests: {cpu: 1, storage: 10Gi}}

expect:
  - {name: the PD wait, always: 'workloads["default/db-pd"].pending == 3 && evictions.total == 0', from: 2m}
