# An attribute that an outsider adds to instances does not make the exporter register them again
# Reported in https://github.com/aws/aws-cloud-map-mcs-controller-for-k8s/issues/312
# There, unchanged instances were registered again and again. Fleetsim's exporter lacks that fault.
duration: 10m

clusters:
  - name: east
    nodePools:
      - {name: main, machineType: n2-standard-4, zones: [us-east1-b], count: 2}
    workloads:
      - {name: web, replicas: 3}
    objects:
      - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
      - {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: web}}
  - name: west

events:
  - {at: 3m, setInstanceAttributes: {service: default/web, attributes: {OWNER: platform}}}
  - {at: 5m, cluster: east, scale: {workload: web, replicas: 4}}

expect:
  - {always: calls.cloudmap.byOperation.RegisterInstance == 3, from: 1m, until: 4m59s}
  - {name: only the new pod is registered, that: calls.cloudmap.byOperation.RegisterInstance == 4}
  - {that: 'clusters["west"].imports["default/web"].readyEndpoints == 4'}
