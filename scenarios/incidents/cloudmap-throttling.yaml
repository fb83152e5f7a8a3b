# With no client limiter, 29 namespaces keep Cloud Map throttling ListServices
# Reported in https://github.com/aws/aws-cloud-map-mcs-controller-for-k8s/issues/128
# Two clusters each list 29 namespaces every 10s: 5.8 calls a second, against a quota of 5.
duration: 30m

backends:
  cloudmap:
    rateLimits:
      ListServices: {perSecond: 5, burst: 25}

controllers:
  multicluster:
    limiter: {enabled: false}

events:
  # A fresh controller finds all 29 namespaces at once.
  - {at: 10m, cluster: east, restartController: {name: multicluster}}
  - {at: 10m, cluster: west, restartController: {name: multicluster}}

expect:
  - {at: 15m, that: multicluster.instances == 29 && calls.cloudmap.throttled > 0 && calls.cloudmap.throttled < 2000}
  - {name: it keeps rising once everything is exported, that: calls.cloudmap.throttled > 2000}

clusters:
  - name: west
    objects:
      - &namespace {apiVersion: v1, kind: Namespace, metadata: {name: team-01}}
      - {<<: *namespace, metadata: {name: team-02}}
      - {<<: *namespace, metadata: {name: team-03}}
      - {<<: *namespace, metadata: {name: team-04}}
      - {<<: *namespace, metadata: {name: team-05}}
      - {<<: *namespace, metadata: {name: team-06}}
      - {<<: *namespace, metadata: {name: team-07}}
      - {<<: *namespace, metadata: {name: team-08}}
      - {<<: *namespace, metadata: {name: team-09}}
      - {<<: *namespace, metadata: {name: team-10}}
      - {<<: *namespace, metadata: {name: team-11}}
      - {<<: *namespace, metadata: {name: team-12}}
      - {<<: *namespace, metadata: {name: team-13}}
      - {<<: *namespace, metadata: {name: team-14}}
      - {<<: *namespace, metadata: {name: team-15}}
      - {<<: *namespace, metadata: {name: team-16}}
      - {<<: *namespace, metadata: {name: team-17}}
      - {<<: *namespace, metadata: {name: team-18}}
      - {<<: *namespace, metadata: {name: team-19}}
      - {<<: *namespace, metadata: {name: team-20}}
      - {<<: *namespace, metadata: {name: team-21}}
      - {<<: *namespace, metadata: {name: team-22}}
      - {<<: *namespace, metadata: {name: team-23}}
      - {<<: *namespace, metadata: {name: team-24}}
      - {<<: *namespace, metadata: {name: team-25}}
      - {<<: *namespace, metadata: {name: team-26}}
      - {<<: *namespace, metadata: {name: team-27}}
      - {<<: *namespace, metadata: {name: team-28}}
      - {<<: *namespace, metadata: {name: team-29}}
  - name: east
    nodePools:
      - {name: main, machineType: n2-standard-4, zones: [us-east1-b], count: 1}
    workloads:
      - {name: api, namespace: team-01}
      - {name: api, namespace: team-02}
      - {name: api, namespace: team-03}
      - {name: api, namespace: team-04}
      - {name: api, namespace: team-05}
      - {name: api, namespace: team-06}
      - {name: api, namespace: team-07}
      - {name: api, namespace: team-08}
      - {name: api, namespace: team-09}
      - {name: api, namespace: team-10}
      - {name: api, namespace: team-11}
      - {name: api, namespace: team-12}
      - {name: api, namespace: team-13}
      - {name: api, namespace: team-14}
      - {name: api, namespace: team-15}
      - {name: api, namespace: team-16}
      - {name: api, namespace: team-17}
      - {name: api, namespace: team-18}
      - {name: api, namespace: team-19}
      - {name: api, namespace: team-20}
      - {name: api, namespace: team-21}
      - {name: api, namespace: team-22}
      - {name: api, namespace: team-23}
      - {name: api, namespace: team-24}
      - {name: api, namespace: team-25}
      - {name: api, namespace: team-26}
      - {name: api, namespace: team-27}
      - {name: api, namespace: team-28}
      - {name: api, namespace: team-29}
    objects:
      - &service {apiVersion: v1, kind: Service, metadata: {name: api, namespace: team-01}, spec: {selector: {app: api}, ports: [{port: 80}]}}
      - &export {apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceExport, metadata: {name: api, namespace: team-01}}
      - {<<: *service, metadata: {name: api, namespace: team-02}}
      - {<<: *export, metadata: {name: api, namespace: team-02}}
      - {<<: *service, metadata: {name: api, namespace: team-03}}
      - {<<: *export, metadata: {name: api, namespace: team-03}}
      - {<<: *service, metadata: {name: api, namespace: team-04}}
      - {<<: *export, metadata: {name: api, namespace: team-04}}
      - {<<: *service, metadata: {name: api, namespace: team-05}}
      - {<<: *export, metadata: {name: api, namespace: team-05}}
      - {<<: *service, metadata: {name: api, namespace: team-06}}
      - {<<: *export, metadata: {name: api, namespace: team-06}}
      - {<<: *service, metadata: {name: api, namespace: team-07}}
      - {<<: *export, metadata: {name: api, namespace: team-07}}
      - {<<: *service, metadata: {name: api, namespace: team-08}}
      - {<<: *export, metadata: {name: api, namespace: team-08}}
      - {<<: *service, metadata: {name: api, namespace: team-09}}
      - {<<: *export, metadata: {name: api, namespace: team-09}}
      - {<<: *service, metadata: {name: api, namespace: team-10}}
      - {<<: *export, metadata: {name: api, namespace: team-10}}
      - {<<: *service, metadata: {name: api, namespace: team-11}}
      - {<<: *export, metadata: {name: api, namespace: team-11}}
      - {<<: *service, metadata: {name: api, namespace: team-12}}
      - {<<: *export, metadata: {name: api, namespace: team-12}}
      - {<<: *service, metadata: {name: api, namespace: team-13}}
      - {<<: *export, metadata: {name: api, namespace: team-13}}
      - {<<: *service, metadata: {name: api, namespace: team-14}}
      - {<<: *export, metadata: {name: api, namespace: team-14}}
      - {<<: *service, metadata: {name: api, namespace: team-15}}
      - {<<: *export, metadata: {name: api, namespace: team-15}}
      - {<<: *service, metadata: {name: api, namespace: team-16}}
      - {<<: *export, metadata: {name: api, namespace: team-16}}
      - {<<: *service, metadata: {name: api, namespace: team-17}}
      - {<<: *export, metadata: {name: api, namespace: team-17}}
      - {<<: *service, metadata: {name: api, namespace: team-18}}
      - {<<: *export, metadata: {name: api, namespace: team-18}}
      - {<<: *service, metadata: {name: api, namespace: team-19}}
      - {<<: *export, metadata: {name: api, namespace: team-19}}
      - {<<: *service, metadata: {name: api, namespace: team-20}}
      - {<<: *export, metadata: {name: api, namespace: team-20}}
      - {<<: *service, metadata: {name: api, namespace: team-21}}
      - {<<: *export, metadata: {name: api, namespace: team-21}}
      - {<<: *service, metadata: {name: api, namespace: team-22}}
      - {<<: *export, metadata: {name: api, namespace: team-22}}
      - {<<: *service, metadata: {name: api, namespace: team-23}}
      - {<<: *export, metadata: {name: api, namespace: team-23}}
      - {<<: *service, metadata: {name: api, namespace: team-24}}
      - {<<: *export, metadata: {name: api, namespace: team-24}}
      - {<<: *service, metadata: {name: api, namespace: team-25}}
      - {<<: *export, metadata: {name: api, namespace: team-25}}
      - {<<: *service, metadata: {name: api, namespace: team-26}}
      - {<<: *export, metadata: {name: api, namespace: team-26}}
      - {<<: *service, metadata: {name: api, namespace: team-27}}
      - {<<: *export, metadata: {name: api, namespace: team-27}}
      - {<<: *service, metadata: {name: api, namespace: team-28}}
      - {<<: *export, metadata: {name: api, namespace: team-28}}
      - {<<: *service, metadata: {name: api, namespace: team-29}}
      - {<<: *export, metadata: {name: api, namespace: team-29}}
