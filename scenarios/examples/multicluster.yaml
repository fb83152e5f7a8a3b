# Two clusters share a service through Cloud Map: how long does traffic go to dead pods?
name: multicluster
duration: 1h

clusters:
  - name: east
    nodePools:
      - {name: main, machineType: n2-standard-4, zones: [us-east1-b, us-east1-c], count: 3}
    workloads: &workloads
      - {name: checkout, namespace: shop, replicas: 6, cpu: 500m, memory: 512Mi}
    objects: &objects
      - apiVersion: v1
        kind: Service
        metadata: {name: checkout, namespace: shop}
        spec:
          selector: {app: checkout}
          ports: [{name: http, port: 80, targetPort: 8080}]
      - apiVersion: multicluster.x-k8s.io/v1alpha1
        kind: ServiceExport
        metadata: {name: checkout, namespace: shop}
  - name: west
    nodePools:
      - {name: main, machineType: n2-standard-4, zones: [us-west1-a, us-west1-b], count: 3}
    workloads: *workloads
    objects: *objects

events:
  - {name: node-dies, at: 10m, cluster: east, failNodes: {count: 1}}
  - {name: east-dies, at: 30m, cluster: east, failCluster: {for: 10m}}

expect:
  - name: west imports the pods of both clusters
    at: 2m
    that: clusters["west"].imports["shop/checkout"].endpoints == 12
  - name: the pods of a dead node stop getting traffic within 90s
    always: clusters["west"].imports["shop/checkout"].deadEndpoints == 0
    from: 11m30s
    until: 29m
  - name: nobody is left to withdraw the pods of a dead cluster
    always: clusters["west"].imports["shop/checkout"].deadEndpoints == 6
    from: 30m
    until: 39m
  - name: both clusters recover
    that: imports["shop/checkout"].deadEndpoints == 0 && clusters["west"].imports["shop/checkout"].readyEndpoints == 12
  - that: calls.cloudmap.throttled == 0
