package tidb

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The kinds of entry, beside tidb.STEP for each of the operator's steps.
const (
	quorumLost     record.Kind = "tidb.quorumLost"
	quorumRegained record.Kind = "tidb.quorumRegained"
	lockGivenUp    record.Kind = "tidb.lockGivenUp"
)

// database is the truth about one TidbCluster.
type database struct {
	key store.Key
	// loaded is set once the objects that came with the cluster are all stored.
	loaded bool
	// homes holds the node on which each pod last served, which may since have gone.
	homes map[string]*corev1.Node
	// lastChanged is the pod that last started or stopped serving.
	lastChanged *corev1.Pod

	quorum                             figures.Flag
	failovers, storesDown, domainsDown *figures.Count
	outage                             figures.Integral
	// hadQuorum tells a loss from a cluster that has yet to form.
	hadQuorum                       bool
	firstLoss                       *time.Duration
	mostStoresDown, mostDomainsDown int64
	gaveUpLock                      map[string]bool
}

func (s *system) now() time.Duration { return s.World.Kernel.Elapsed() }

func (s *system) declare(scope figures.Scope) *database {
	d := &database{
		homes: map[string]*corev1.Node{}, gaveUpLock: map[string]bool{},
		quorum: scope.At("quorum").Flag(), failovers: scope.At("failovers").Count(),
		storesDown: scope.At("storesDown").Count(), domainsDown: scope.At("domainsDown").Count(),
	}
	scope.At("secondsWithoutQuorum").Measure(func() (float64, error) { return d.outage.Seconds(s.now()), nil })
	return d
}

func (s *system) track(cluster *tidbapi.TidbCluster) {
	d := s.databases.At(cluster.Key().String())
	d.key = cluster.Key()
	s.World.Kernel.Soon(func() {
		d.loaded = true
		for _, pod := range s.podsOf(cluster) {
			if s.census.Serving(pod) {
				s.seeServing(pod, true)
			} else if node := s.nodes.Get("", pod.Spec.NodeName); node != nil {
				d.homes[pod.Name] = node
			}
		}
		s.measure(d.key)
	})
}

func (s *system) forget(cluster *tidbapi.TidbCluster) {
	if d, ok := s.databases.Lookup(cluster.Key().String()); ok {
		s.withoutQuorum -= d.outage.Level()
		s.storesDown -= d.storesDown.Value()
		s.databases.Remove(d.key.String())
	}
}

func (s *system) podsOf(cluster *tidbapi.TidbCluster) []*corev1.Pod {
	index := s.pods.Index("tidb cluster", func(obj store.Object) []string {
		pod, _ := obj.(*corev1.Pod)
		if key, _, ok := tidbapi.ClusterOf(pod); ok {
			return []string{key.String()}
		}
		return nil
	})
	return store.Typed[*corev1.Pod](index.List(cluster.Key().String()))
}

func (s *system) seeServing(pod *corev1.Pod, serving bool) {
	key, _, ok := tidbapi.ClusterOf(pod)
	if !ok {
		return
	}
	if d, ok := s.databases.Lookup(key.String()); ok && d.loaded {
		if node := s.nodes.Get("", pod.Spec.NodeName); node != nil {
			d.homes[pod.Name] = node
		}
		d.lastChanged = pod
		s.pd.SetServing(pod, serving)
	}
}

// domainOf is where the pod last served, or empty.
func (d *database) domainOf(pod, key string) string {
	if node := d.homes[pod]; node != nil {
		return node.Labels[key]
	}
	return ""
}

// measure brings a cluster's figures up to date with PD's truth.
func (s *system) measure(key store.Key) {
	d, ok := s.databases.Lookup(key.String())
	if !ok || !d.loaded {
		return
	}
	truth, topologyKey := s.pd.Group(key), s.clusters.Get(key.Namespace, key.Name).TopologyKey()
	s.setQuorum(d, truth.Quorum())
	var down int64
	domains := map[string]bool{}
	for _, server := range truth.Servers(tidbapi.TiKV) {
		if !server.Up {
			down++
			// A store whose domain is unknown counts as a domain of its own.
			domains[cmp.Or(d.domainOf(server.Pod, topologyKey), server.Pod)] = true
		}
	}
	s.storesDown += down - d.storesDown.Value()
	d.storesDown.Set(down)
	d.domainsDown.Set(int64(len(domains)))
	if s.World.Kernel.Settling() {
		d.mostStoresDown, d.mostDomainsDown = 0, 0
	}
	d.mostStoresDown, d.mostDomainsDown = max(d.mostStoresDown, down), max(d.mostDomainsDown, d.domainsDown.Value())
}

func (s *system) setQuorum(d *database, quorum bool) {
	level, kind := int64(1), quorumLost
	if quorum {
		level, kind = 0, quorumRegained
	}
	if quorum != d.quorum.Value() && d.hadQuorum && !s.World.Kernel.Settling() {
		name := d.key.String() + "-pd"
		entry := record.Entry{Kind: kind, Subject: record.Workload(name), Workload: name}
		if pod := d.lastChanged; pod != nil {
			entry.Cause = record.Pod(pod.Namespace, pod.Name)
			if !quorum && !s.Kube.Kubelet.IsUp(pod.Spec.NodeName) {
				entry.Cause = record.Node(pod.Spec.NodeName)
			}
		}
		s.Record(entry)
		if !quorum && d.firstLoss == nil {
			d.firstLoss = new(s.now())
		}
	}
	d.hadQuorum = d.hadQuorum || quorum
	d.quorum.Set(quorum)
	s.withoutQuorum += level - d.outage.Level()
	d.outage.Set(s.now(), level)
}

// step is a decision of the operator's, with its time.
type step struct {
	at time.Duration
	tidbcluster.Decision
}

// Decided implements tidbcluster.Observer.
func (s *system) Decided(decision tidbcluster.Decision) {
	s.steps = append(s.steps, step{s.now(), decision})
	name := decision.Cluster.String() + "-" + string(decision.Component)
	entry := record.Entry{
		Kind: record.Kind("tidb." + decision.Step), Subject: record.Workload(name), Workload: name,
		Reason: decision.Pod, Message: decision.Message,
	}
	d, ok := s.databases.Lookup(decision.Cluster.String())
	switch {
	case ok && decision.Step == tidbcluster.FailureRecorded:
		d.failovers.Add(1)
		entry.Cause = record.Pod(decision.Cluster.Namespace, decision.Pod)
		if node := d.homes[decision.Pod]; node != nil && !s.Kube.Kubelet.IsUp(node.Name) {
			entry.Cause = record.Node(node.Name)
		}
	case decision.Step == tidbcluster.Refused && decision.Pod == "":
		s.Warn("TidbCluster %s: %s: %s", decision.Cluster, decision.Component, decision.Message)
	case decision.Step != tidbcluster.Updated:
		entry.Cause = entry.Subject
	}
	s.Record(entry)
}
