# With a higher priority each PD evicts one pod, in a zone of its own
# Reported in https://github.com/pingcap/tidb-operator/issues/1968.
# The symptom is the thread's; the set-up and the numbers are ours.
name: preemption-keeps-ha-cured
duration: 15m

nodePools:
  - name: db
    allocatable: {cpu: 4, memory: 16Gi, pods: 110}
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 3

workloads:
  - {name: filler, replicas: 12, cpu: 1}

objects:
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: database}, value: 1000}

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
            pd: {replicas: 3, priorityClassName: database, requests: {cpu: 1, storage: 10Gi}}

expect:
  - {name: the PD run, always: 'workloads["default/db-pd"].ready == 3 && tidb["default/db"].quorum', from: 5m}
  - {name: one victim each, that: evictions.byCause.preemption == 3}
