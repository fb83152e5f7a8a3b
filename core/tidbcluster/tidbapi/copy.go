package tidbapi

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DeepCopyObject implements runtime.Object.
func (c *TidbCluster) DeepCopyObject() runtime.Object { return c.DeepCopy() }

// DeepCopy returns a copy that shares nothing with c.
func (c *TidbCluster) DeepCopy() *TidbCluster {
	copied := *c
	c.DeepCopyInto(&copied.ObjectMeta)
	s := &copied.Spec
	s.unshare()
	s.PD, s.TiKV, s.TiDB, s.TiFlash = s.PD.deepCopy(), s.TiKV.deepCopy(), s.TiDB.deepCopy(), s.TiFlash.deepCopy()
	copied.Status = c.Status.DeepCopy()
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (l *TidbClusterList) DeepCopyObject() runtime.Object {
	copied := *l
	l.DeepCopyInto(&copied.ListMeta)
	copied.Items = cloneEach(l.Items, func(c *TidbCluster) { *c = *c.DeepCopy() })
	return &copied
}

// DeepCopy returns a copy that shares nothing with s.
func (s Status) DeepCopy() Status {
	s.Conditions = slices.Clone(s.Conditions)
	for _, c := range []*ComponentStatus{&s.PD, &s.TiKV, &s.TiDB, &s.TiFlash} {
		c.StatefulSet = c.StatefulSet.DeepCopy()
		c.Members, c.Stores, c.TombstoneStores = maps.Clone(c.Members), maps.Clone(c.Stores), maps.Clone(c.TombstoneStores)
		c.FailureMembers, c.FailureStores = cloneFailures(c.FailureMembers), cloneFailures(c.FailureStores)
	}
	return s
}

func cloneFailures(failures map[string]Failure) map[string]Failure {
	cloned := maps.Clone(failures)
	for key, failure := range failures {
		failure.PVCUIDSet = maps.Clone(failure.PVCUIDSet)
		cloned[key] = failure
	}
	return cloned
}

func (p *PodSettings) unshare() {
	p.HostNetwork, p.Affinity = clone(p.HostNetwork), p.Affinity.DeepCopy()
	p.Labels, p.Annotations, p.NodeSelector = maps.Clone(p.Labels), maps.Clone(p.Annotations), maps.Clone(p.NodeSelector)
	p.Tolerations = cloneEach(p.Tolerations, func(t *corev1.Toleration) { *t = *t.DeepCopy() })
	p.TopologySpreadConstraints = cloneEach(p.TopologySpreadConstraints, func(s *Spread) {
		s.MinDomains, s.NodeAffinityPolicy, s.MatchLabels = clone(s.MinDomains), clone(s.NodeAffinityPolicy), maps.Clone(s.MatchLabels)
	})
}

func (r Resources) deepCopy() Resources {
	return Resources{Requests: r.Requests.DeepCopy(), Limits: r.Limits.DeepCopy()}
}

func (c *ComponentSpec) deepCopy() *ComponentSpec {
	if c = clone(c); c == nil {
		return nil
	}
	c.unshare()
	c.Resources, c.SlowLogTailer, c.LogTailer = c.Resources.deepCopy(), c.SlowLogTailer.deepCopy(), c.LogTailer.deepCopy()
	c.Config = slices.Clone(c.Config)
	c.TerminationGracePeriodSeconds, c.SeparateSlowLog = clone(c.TerminationGracePeriodSeconds), clone(c.SeparateSlowLog)
	c.MaxFailoverCount, c.SpareVolReplaceReplicas = clone(c.MaxFailoverCount), clone(c.SpareVolReplaceReplicas)
	unshare := func(container *corev1.Container) { *container = *container.DeepCopy() }
	c.InitContainers, c.AdditionalContainers = cloneEach(c.InitContainers, unshare), cloneEach(c.AdditionalContainers, unshare)
	c.StorageClassName = clone(c.StorageClassName)
	c.StorageVolumes = cloneEach(c.StorageVolumes, func(v *StorageVolume) { v.StorageClassName = clone(v.StorageClassName) })
	c.StorageClaims = cloneEach(c.StorageClaims, func(s *StorageClaim) {
		s.Resources, s.StorageClassName = s.Resources.deepCopy(), clone(s.StorageClassName)
	})
	return c
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

func cloneEach[T any](items []T, unshare func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		unshare(&items[i])
	}
	return items
}
