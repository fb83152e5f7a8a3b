# A day of a serverless TiDB service in two clusters, through a zone outage, a stockout and throttling
name: serverless-tidb
duration: 1d

clusters:
  - name: east
    nodePools: &pools
      - name: storage
        machineType: n2-standard-8
        zones: &zones [us-central1-a, us-central1-b, us-central1-c]
        count: 6
        taints: ["dedicated=storage:NoSchedule"]
        labels: {role: storage}
      - {name: front, machineType: n2-standard-4, zones: *zones, count: 3}
      # Tenants' pods go to spot machines while there are any, as they are cheaper.
      - name: spot
        machineType: n2-standard-16
        spot: true
        zones: *zones
        labels: {role: compute}
        autoscale: {maxPerZone: 6}
      - name: on-demand
        machineType: n2-standard-16
        zones: *zones
        count: 2
        labels: {role: compute}
        autoscale: {maxPerZone: 6}

    workloads: &workloads
      - {name: gateway, namespace: tidb, replicas: 9, cpu: 500m, memory: 512Mi, pool: front}

    objects: &objects
      - {apiVersion: v1, kind: Namespace, metadata: {name: tidb}}
      - apiVersion: pingcap.com/v1alpha1
        kind: TidbCluster
        metadata:
          name: db
          namespace: tidb
          annotations: {pingcap.com/ha-topology-key: topology.kubernetes.io/zone}
        spec:
          schedulerName: tidb-scheduler
          nodeSelector: {role: storage}
          tolerations: [{key: dedicated, value: storage}]
          # With one member a zone, a replacement would have nowhere to go.
          pd: {replicas: 3, maxFailoverCount: 0, requests: {cpu: 1, memory: 4Gi, storage: 10Gi}}
          tikv: {replicas: 3, maxFailoverCount: 0, requests: {cpu: 4, memory: 16Gi, storage: 500Gi}}
      - apiVersion: v1
        kind: Service
        metadata: {name: gateway, namespace: tidb}
        spec: {selector: {app: gateway}, ports: [{name: mysql, port: 4000}]}
      - {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: gateway, namespace: tidb}}

    tenants:
      - {name: bank, isolated: true, demand: {daily: {min: 1, max: 14, peakAt: 13h}}}
      - {name: shop, copies: 12, demand: {daily: {min: 200m, max: 7, peakAt: 14h}}}
      - {name: hobby, copies: 20, demand: {bursts: {every: 3h, for: 5m, value: 1}}}

    # From 6h to 7h, something outside Kubernetes takes half of one gateway node.
    usage:
      - {nodes: {names: [front-1]}, cpu: {steps: {6h: 50%, 7h: 0%}}}

  - name: west
    nodePools: *pools
    workloads: *workloads
    objects: *objects
    tenants:
      - {name: studio, copies: 8, demand: {daily: {min: 200m, max: 6, peakAt: 17h}}}

controllers:
  autoscaler: {expander: price}
  nodeScorer: {cpu: {evictThreshold: 0.85}}
  tenantPool:
    warm: 2
    pod: {cpu: 7, memory: 24Gi, podSpec: {nodeSelector: {role: compute}}}

events:
  - {name: stockout, at: 9h, stockout: {pool: spot, for: 3h}}
  - {name: outage, at: 14h, failZone: {zone: us-central1-a, for: 45m}}
  - {name: throttling, at: 14h, apiFault: {backend: cloudmap, throttle: true, errorRate: 50%, for: 20m}}

expect:
  - name: tenant load buys nodes
    at: 13h30m
    that: clusters.east.nodes.ready >= initial.clusters.east.nodes.ready + 5
  - name: in the stockout they are on-demand ones
    at: 12h
    that: autoscaler.backoffs > 0 && pools["on-demand"].added > 0
  - name: after the peak, the autoscaler's taint lowers a node's score
    eventually: nodeScorer.largestDeduction == 160
    from: 16h
  - name: the hot node loses a gateway pod
    at: 6h10m
    that: clusters.east.evictions.byCause.load > 0 && clusters.east.workloads["tidb/gateway"].ready == 9
  - name: west still lists that pod for a moment
    eventually: clusters.west.imports["tidb/gateway"].deadEndpoints > 0
    from: 6h
    until: 6h10m
  - name: and then its slices catch up
    always: clusters.west.imports["tidb/gateway"].deadEndpoints == 0 && clusters.west.imports["tidb/gateway"].readyEndpoints == 18
    from: 6h15m
    until: 13h
  - name: throttled calls never empty an import
    always: clusters.west.imports["tidb/gateway"].readyEndpoints > 0
    from: 2m
  - name: quorum holds
    always: it.tidb["tidb/db"].quorum && it.tidb["tidb/db"].domainsDown <= 1
    forEach: clusters
  - name: 97% of demand is served
    that: tenants.unservedCoreSeconds < 0.03 * tenants.offeredCoreSeconds && calls.cloudmap.throttled > 0
