apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - schedulerName: default-scheduler
  - schedulerName: packing
    plugins:
      score:
        enabled: [{name: NodeResourcesFit, weight: 5}, {name: TaintToleration}]
        disabled: [{name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources: [{name: cpu, weight: 3}, {name: memory}, {name: example.com/gpu, weight: 2}, {name: ephemeral-storage}]
      - name: InterPodAffinity
        args: {hardPodAffinityWeight: 30, ignorePreferredTermsOfExistingPods: true}
  - schedulerName: curved
    plugins:
      multiPoint:
        enabled: [{name: PodTopologySpread, weight: 7}]
        disabled: [{name: ImageLocality}, {name: NodePorts}]
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: RequestedToCapacityRatio
            resources: [{name: cpu, weight: 2}, {name: memory, weight: 1}, {name: example.com/gpu, weight: 4}]
            requestedToCapacityRatio:
              shape: [{utilization: 10, score: 0}, {utilization: 65, score: 10}, {utilization: 90, score: 3}]
      - name: NodeResourcesBalancedAllocation
        args:
          resources: [{name: cpu, weight: 1}, {name: memory, weight: 1}, {name: example.com/gpu, weight: 1}]
      - name: PodTopologySpread
        args:
          defaultingType: List
          defaultConstraints:
            - {topologyKey: topology.kubernetes.io/zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
            - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: gen, operator: Gt, values: ["1"]}]}]
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 20, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
