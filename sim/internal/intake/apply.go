package intake

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Release is applied at time 0, after initial is taken and before the events.
type Release struct {
	Paths     []string
	Piped     map[string][]byte
	Namespace string
	Cluster   string
}

// applied is an apply action, read ahead so that other actions can name its objects.
type applied struct {
	batch *batch
	err   error
}

func (s *System) readApplies() {
	for _, event := range s.world.Scenario.Events {
		if event.Apply == nil {
			continue
		}
		var read applied
		c, err := s.world.Cluster(event.Cluster)
		if read.err = err; err == nil {
			read.batch, read.err = s.clusters[c].readApply(event.Apply, nil)
		}
		s.applies[event.Apply] = read
	}
}

func (s *System) prepareApply(e *world.Event, apply *scenarios.Apply) (world.Effect, error) {
	read := s.applies[apply]
	return func() error { return read.batch.apply(e.Ref()) }, read.err
}

func (s *System) planRelease(release Release) error {
	if len(release.Paths) == 0 {
		return nil
	}
	c, err := s.world.Cluster(release.Cluster)
	if err != nil {
		return fmt.Errorf("--apply: %w", err)
	}
	apply := &scenarios.Apply{Namespace: release.Namespace}
	for _, path := range release.Paths {
		apply.Manifests = append(apply.Manifests, scenarios.Path{Written: path, Resolved: path})
	}
	b, err := s.clusters[c].readApply(apply, release.Piped)
	if err != nil {
		return err
	}
	s.world.OnSettled(func() {
		s.world.Kernel.AtStart(0, math.MinInt32, func() {
			event := record.Event("--apply")
			c.Record(record.Entry{Kind: record.EventFired, Subject: event, Reason: "apply"})
			s.world.Kernel.Fail(b.apply(event))
		})
	})
	return nil
}

func (c *cluster) readApply(apply *scenarios.Apply, piped map[string][]byte) (*batch, error) {
	b, err := c.readBatch(apply, piped)
	if err != nil {
		return nil, err
	}
	c.taken, c.upcoming = append(c.taken, b.items...), append(c.upcoming, b.items...)
	return b, b.checkSize()
}

// readBatch reads objects to submit. piped stands for some of the paths.
func (c *cluster) readBatch(apply *scenarios.Apply, piped map[string][]byte) (*batch, error) {
	reader := c.newReader()
	for _, path := range apply.Manifests {
		if text, ok := piped[path.Written]; ok {
			if err := reader.ReadPiped(path.Written, text); err != nil {
				return nil, err
			}
			continue
		}
		file, err := c.parse([]scenarios.Path{path}, false)
		if err != nil {
			return nil, err
		}
		reader.Items, reader.Skipped = append(reader.Items, file.items...), append(reader.Skipped, file.skipped...)
	}
	if err := reader.ReadInline(apply.Objects); err != nil {
		return nil, err
	}
	c.listSkipped(reader.Skipped)
	b := c.newBatch(cmp.Or(apply.Namespace, metav1.NamespaceDefault), 0)
	for _, item := range reader.Items {
		item.Object = deepCopy(item.Object)
		c.redactor.Redact(item.Object)
		item.Object.SetUID("")
		item.Object.SetResourceVersion("")
		item.Object.SetCreationTimestamp(metav1.Time{})
		b.take(item)
	}
	return b, nil
}

// apply works on a copy, as an event may repeat.
func (b *batch) apply(cause record.Ref) error {
	fresh := b.newBatch(b.namespace, len(b.items))
	for _, item := range b.items {
		item.Object = deepCopy(item.Object)
		fresh.take(item)
	}
	fresh.assumeReferences()
	return fresh.submit(func(item manifests.Item) error {
		if item.Object.GetName() == "" {
			return b.API.Create(item.Object)
		}
		if slices.Contains(workloadKinds, item.GVK.Kind) {
			workload := census.WorkloadID{Namespace: item.Object.GetNamespace(), Name: item.Object.GetName()}
			b.Record(record.Entry{Kind: record.WorkloadApplied, Subject: record.Workload(workload.Key()), Cause: cause})
		}
		// Helm runs a hook afresh, where kubectl would fail on its immutable spec.
		if kind := item.GVK.Kind; item.Object.GetAnnotations()["helm.sh/hook"] != "" && (kind == "Job" || kind == "Pod") {
			b.API.Table(item.GVK).Remove(store.KeyOf(item.Object))
		}
		if err := b.API.Apply(item.Object); err != nil {
			return err
		}
		b.claimDependents(item)
		return nil
	})
}
