# Does a TidbCluster keep quorum when any one zone fails, and does it heal afterwards?
name: tidb-zone-outage
duration: 1h30m

nodePools:
  - name: db
    machineType: n2-standard-8
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 6

# Your own TidbCluster goes under manifests, as it is.
objects:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    metadata:
      name: db
      annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
    spec:
      schedulerName: tidb-scheduler
      pd: {replicas: 3, requests: {cpu: 1, memory: 4Gi, storage: 10Gi}}
      tikv: {replicas: 3, recoverFailover: true, requests: {cpu: 4, memory: 16Gi, storage: 500Gi}}
      tidb:
        replicas: 3
        requests: {cpu: 2, memory: 4Gi}
        topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone}]

events:
  - {name: outage, at: 10m, failZone: {zone: us-central1-a, for: 45m}}

# To try every zone in turn:
# matrix:
#   events.outage.failZone.zone: each

expect:
  - {name: PD keeps its majority, always: 'tidb["default/db"].quorum'}
  - {name: stores fail in one zone at most, always: 'tidb["default/db"].domainsDown <= 1'}
  - {name: SQL is always served, always: 'workloads["default/db-tidb"].ready >= 2'}
  # The zone has room for one PD. If the replacement takes it, the pod that it replaced stays Pending.
  - {name: each component ends with three servers, forEach: workloads, that: it.ready == 3}
