# Forty bursty tenants on a pool of compute pods: how many must be kept warm
name: warm-pool
duration: 3h

nodePools:
  - name: compute
    machineType: n2-standard-32
    zones: [us-central1-a, us-central1-b]
    count: 4
    autoscale: {minPerZone: 1, maxPerZone: 10}

tenants:
  - name: bank
    isolated: true
    demand: {steps: {0s: 0, 10m: 4, 1h: 14, 2h: 0}}
  - name: shop
    copies: 39
    skew: 0.7
    demand: {bursts: {every: 40m, for: {exponential: 6m}, value: 2}}

# Try: simulate sweep warm-pool.yaml --vary controllers.tenantPool.warm=0..6
controllers:
  tenantPool:
    warm: 4
    share: {cpuLimit: 0.3, maxTenants: 4}
    pod: {cpu: 8, memory: 32Gi, pool: compute}

expect:
  - {name: resumes are quick, that: tenants.resumeSeconds.p99 <= 2}
  - {name: 95% of demand is served, that: tenants.unservedCoreSeconds < 0.05 * tenants.offeredCoreSeconds}
  - {name: the bank grows for its peak, at: 1h30m, that: 'tenants.byName["bank"].pods == 3'}
  - {name: and gives its pods back, that: 'tenants.byName["bank"].pods == 0'}
