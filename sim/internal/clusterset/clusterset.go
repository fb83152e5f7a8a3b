// Package clusterset joins the clusters of a world through one Cloud Map. It runs
// the multicluster controller in each, measures what they import against the truth,
// and fails whole clusters.
package clusterset

import (
	"context"
	"errors"
	"slices"

	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

const controllerName = "multicluster"

var (
	exportKind = mcs.SchemeGroupVersion.WithKind(mcs.ServiceExportKindName).GroupKind()
	importKind = mcs.SchemeGroupVersion.WithKind(mcs.ServiceImportKindName).GroupKind()
)

type system struct {
	world    *world.World
	objects  *intake.System
	machines *fleet.System
	cloud    *cloudmap.Cloud
	// members are the clusters that run the controller.
	members []*member
	truth   *truth
}

// Install starts the controller wherever the scenario calls for it.
func Install(w *world.World, pods *census.System, objects *intake.System, machines *fleet.System) error {
	s := &system{world: w, objects: objects, machines: machines}
	s.cloud = cloudmap.New(w.Kernel, w.Draws, w.Scenario.Backends.CloudMap.Config, w.Faults("cloudmap", cloudmap.Operations()))
	world.Handle(w, s.prepareFailCluster)
	world.Handle(w, s.prepareSetAttributes)

	exporting := slices.ContainsFunc(w.Clusters, func(c *world.Cluster) bool { return len(objects.Given(c, exportKind)) > 0 })
	for _, c := range w.Clusters {
		m := newMember(c, pods.Of(c))
		if section := c.Spec.Controllers.Multicluster; section == nil && exporting || section != nil && !section.Off() {
			s.members = append(s.members, m)
		}
	}
	if len(s.members) == 0 {
		return nil
	}
	objects.Simulates(exportKind, importKind, multicluster.PropertyKind.GroupKind())
	if err := s.supplyProperties(); err != nil {
		return err
	}
	s.truth = newTruth(w.Kernel, s.members)
	for _, m := range s.members {
		if err := s.start(m); err != nil {
			return err
		}
	}
	s.plot()
	w.Section(s.section)
	return nil
}

func (s *system) start(m *member) error {
	// The importer goes by Namespace objects, and the fake API only implies these.
	for _, name := range apiserver.SystemNamespaces() {
		if err := m.API.EnsureNamespace(name); err != nil {
			return err
		}
	}
	config := scenarios.OrDefault(m.Spec.Controllers.Multicluster).Config
	m.AddController(world.Controller{Name: controllerName, Run: func(ctx context.Context, env control.Env) error {
		return multicluster.Run(ctx, env, s.cloud.Client(m.Name, m.bill), config, m.journal)
	}})
	return nil
}

func (s *system) prepareSetAttributes(e *world.Event, set *scenarios.SetInstanceAttributes) (world.Effect, error) {
	if len(s.members) == 0 {
		return nil, errors.New("no cluster exports a service, so Cloud Map has no instances")
	}
	return func() error {
		key := set.Key()
		changed, err := s.cloud.SetAttributes(key.Namespace, key.Name, set.Attributes)
		if changed == 0 && err == nil {
			e.Warn("Cloud Map has no instances of %s at that time", key)
		}
		return err
	}, nil
}
