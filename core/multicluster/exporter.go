package multicluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/core/control"
)

// exporter keeps the cluster's instances in Cloud Map equal to the endpoints of its
// exported Services. Besides Kubernetes' events, any change that discovery shows in
// them brings a service back to it, which repairs whatever a stale answer hid.
type exporter struct {
	*controller
	exports *mirror[*mcs.ServiceExport]
	slices  *mirror[*discoveryv1.EndpointSlice]
	queues  []*control.Queue[Key] // one a worker
	// publications has every service that has had an export since the start.
	publications map[Key]*publication
}

func newExporter(c *controller) *exporter {
	e := &exporter{controller: c, publications: map[Key]*publication{}}
	e.exports = newMirror(c.env.Client, ungrouped, e.exportChanged)
	serviceOf := func(slice *discoveryv1.EndpointSlice) string { return slice.Labels[discoveryv1.LabelServiceName] }
	e.slices = newMirror(c.env.Client, serviceOf, func(slice *discoveryv1.EndpointSlice) {
		e.enqueue(Key{Namespace: slice.Namespace, Name: serviceOf(slice)})
	})
	for range c.config.ExportWorkers {
		e.queues = append(e.queues, control.NewQueue[Key](c.env.Clock, control.Backoff{First: 500 * time.Millisecond, Max: 1000 * time.Second}))
	}
	return e
}

func (e *exporter) start(ctx context.Context) {
	for _, queue := range e.queues {
		e.env.Clock.Go(ctx, func(ctx context.Context) {
			_ = queue.Run(ctx, e.work) // it only ends with ctx
		})
	}
}

func (e *exporter) exportChanged(export *mcs.ServiceExport) {
	key := keyOf(export)
	if e.publications[key] == nil {
		p := &publication{key: key, queue: e.queues[len(e.publications)%len(e.queues)], written: map[string]write{}}
		if slices.Contains(export.Finalizers, finalizer) {
			p.inheritedUntil = e.env.Clock.Now().Add(e.config.OperationTimeout.Std())
		}
		e.publications[key] = p
	}
	e.enqueue(key)
}

func (e *exporter) listingChanged(key Key, old, current *listing) {
	if own := e.properties.cluster; !slices.Equal(old.from(own), current.from(own)) {
		e.enqueue(key)
	}
}

func (e *exporter) enqueue(key Key) {
	if p := e.publications[key]; p != nil {
		p.queue.Add(key)
	}
}

func (e *exporter) enqueueAll() {
	for _, key := range slices.SortedFunc(maps.Keys(e.publications), func(a, b Key) int { return strings.Compare(a.String(), b.String()) }) {
		e.enqueue(key)
	}
}

func (e *exporter) work(ctx context.Context, key Key) error {
	if e.properties.err != nil {
		return nil // every export is queued again when they change
	}
	err := e.reconcile(ctx, e.publications[key])
	if is[*types.ResourceLimitExceeded](err) {
		e.report(ctx, QuotaExceeded, key, err)
	} else {
		e.report(ctx, ExportFailed, key, err)
	}
	return err
}

func (e *exporter) reconcile(ctx context.Context, p *publication) error {
	export, source := e.exported(p.key)
	if source == nil {
		return e.withdraw(ctx, p)
	}
	if len(source.Spec.Ports) == 0 || source.Spec.Type == corev1.ServiceTypeExternalName {
		e.report(ctx, NotExportable, p.key, errors.New("its Service has no ports or is an ExternalName, so there is nothing to register"))
	}
	if err := e.claim(ctx, export, source); err != nil {
		return err
	}
	s, err := e.directory.ensure(ctx, p.key)
	if err != nil {
		return err
	}
	return e.publish(ctx, p, s)
}

// exported returns a live export with its Service, or else two nils.
func (e *exporter) exported(key Key) (*mcs.ServiceExport, *corev1.Service) {
	export, source := e.exports.get(key), e.services.get(key)
	if export == nil || export.DeletionTimestamp != nil || source == nil {
		return nil, nil
	}
	return export, source
}

// claim makes the export wait for its instances to go, and go with its Service.
func (e *exporter) claim(ctx context.Context, export *mcs.ServiceExport, source *corev1.Service) error {
	hasFinalizer, hasOwner := slices.Contains(export.Finalizers, finalizer), len(export.OwnerReferences) > 0
	if hasFinalizer && hasOwner {
		return nil
	}
	export = export.DeepCopy()
	if !hasFinalizer {
		export.Finalizers = append(export.Finalizers, finalizer)
	}
	if !hasOwner {
		export.OwnerReferences = ownedByService(source)
	}
	return e.exports.save(ctx, export)
}

func ownedByService(service *corev1.Service) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))}
}

func (e *exporter) withdraw(ctx context.Context, p *publication) error {
	s, err := e.directory.find(ctx, p.key)
	if s != nil {
		err = e.publish(ctx, p, s)
	}
	export := e.exports.get(p.key)
	if _, source := e.exported(p.key); err != nil || export == nil || source != nil {
		return err
	}
	if !slices.Contains(export.Finalizers, finalizer) {
		if export.DeletionTimestamp == nil && len(export.OwnerReferences) == 0 {
			e.report(ctx, NotExportable, p.key, errors.New("no Service has the name and namespace of its ServiceExport"))
		}
		return nil
	}
	if wait := p.inheritedUntil.Sub(e.env.Clock.Now()); wait > 0 {
		p.queue.AddAfter(p.key, wait)
		return nil
	}
	export = export.DeepCopy()
	export.Finalizers = slices.DeleteFunc(export.Finalizers, func(name string) bool { return name == finalizer })
	return client.IgnoreNotFound(e.exports.save(ctx, export))
}
