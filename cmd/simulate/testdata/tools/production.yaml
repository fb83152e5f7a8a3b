duration: 1m
nodePools:
  - name: general
    machineType: n2-standard-4
    zones: [us-central1-a, us-central1-b, us-central1-c]
    count: 6
    labels: {cloud.google.com/gke-nodepool: general}
workloads:
  - {name: web, replicas: 6, cpu: 500m, memory: 1Gi}
  - {name: cart, namespace: shop, replicas: 3, cpu: 500m, memory: 512Mi}
  - {name: logs, namespace: kube-system, kind: DaemonSet, cpu: 100m, memory: 128Mi}
