# Pods that are imported before they are ready become ready at the importer too
# Reported in https://github.com/aws/aws-cloud-map-mcs-controller-for-k8s/issues/327
# There they stayed unready for good. Fleetsim's importer lacks that fault.
duration: 10m

clusters:
  - name: east
    nodePools:
      - {name: main, machineType: n2-standard-4, zones: [us-east1-b], count: 2}
    objects:
      - &web
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec: &spec
          replicas: 3
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers:
                - &container {name: web, image: "web:1", readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 30}}
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
      - {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: web}}
  - name: west

events:
  - at: 2m
    cluster: east
    apply:
      objects:
        - <<: *web
          spec:
            <<: *spec
            template:
              metadata: {labels: {app: web}}
              spec:
                containers:
                  - {<<: *container, image: "web:2"}

expect:
  - name: a new pod is imported while it is not ready
    eventually: clusters["west"].imports["default/web"].endpoints > clusters["west"].imports["default/web"].readyEndpoints
    from: 2m
    until: 2m30s
  - {name: every change arrives within 30s, that: multicluster.changeSeconds.max <= 30}
  - {that: 'workloads["default/web"].updated == 3 && pods.created == 6'}
  - {that: 'clusters["west"].imports["default/web"].readyEndpoints == 3 && multicluster.deadEndpoints == 0'}
