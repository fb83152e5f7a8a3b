// Package multicluster shares Services between clusters through AWS Cloud Map. The
// exporter registers the endpoints behind each ServiceExport; the importer turns
// what all clusters have registered into ServiceImports, derived Services and
// EndpointSlices.
package multicluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/core/control"
)

// Key names a service, alike in every cluster and in Cloud Map.
type Key = types.NamespacedName

// controller is what the exporter and the importer share.
type controller struct {
	env      control.Env
	config   Config
	observer Observer

	properties properties
	services   *mirror[*corev1.Service]
	directory  *directory
	exporter   *exporter
	importer   *importer
}

// Run exports and imports services for one cluster until ctx ends.
func Run(ctx context.Context, env control.Env, api CloudMap, config Config, observer Observer) error {
	c := &controller{env: env, config: config, observer: observer}
	c.services = newMirror(env.Client, importOf[*corev1.Service], func(service *corev1.Service) {
		c.exporter.enqueue(keyOf(service))
		c.importer.serviceChanged(service)
	})
	c.exporter, c.importer = newExporter(c), newImporter(c)
	c.directory = newDirectory(newGateway(api, env.Clock, config), config, c.exporter.listingChanged, c.importer.revisit)
	if err := c.watch(ctx); err != nil {
		return err
	}
	c.exporter.start(ctx)
	return control.Every(ctx, env.Clock, config.Interval.Std(), c.importer.round)
}

func (c *controller) watch(ctx context.Context) error {
	w := c.env.Watcher
	return errors.Join(
		c.properties.watch(ctx, w, c.identityChanged),
		control.Watch(ctx, w, c.importer.namespaceChanged),
		control.Watch(ctx, w, c.services.observe),
		control.Watch(ctx, w, func(old, current *discoveryv1.EndpointSlice) {
			c.exporter.slices.observe(old, current)
			c.importer.slices.observe(old, current)
		}),
		control.Watch[mcs.ServiceImport](ctx, w, c.importer.imports.observe),
		control.Watch[mcs.ServiceExport](ctx, w, c.exporter.exports.observe),
	)
}

func (c *controller) identityChanged() {
	c.directory.join(c.properties.set)
	c.exporter.enqueueAll()
}

// report passes on a failure, unless it only says that the controller was stopped.
func (c *controller) report(ctx context.Context, reason Reason, service Key, err error) {
	if err != nil && ctx.Err() == nil {
		c.observer.Problem(reason, service, err)
	}
}
