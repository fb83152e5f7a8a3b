package multicluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// sync makes the cluster's objects for one service agree with a listing. They are
// known to agree with imported, unless that is nil.
func (im *importer) sync(ctx context.Context, key Key, l, imported *listing) error {
	if existing := im.imports.get(key); existing != nil && !isOwnImport(existing) {
		if len(l.instances) > 0 {
			im.report(ctx, NameCollision, key, errors.New("a ServiceImport of that name belongs to someone else, so it is not imported"))
		}
		return nil
	}
	sources := slices.DeleteFunc(sourcesOf(key, l, imported), func(s source) bool { return im.collides(ctx, key, s) })
	before := im.writes()
	var err error
	if len(sources) == 0 {
		err = im.remove(ctx, key)
	} else {
		err = im.ensure(ctx, key, sources)
	}
	if err == nil && im.writes() > before {
		clusters := make([]string, len(sources))
		for i, s := range sources {
			clusters[i] = s.cluster
		}
		endpoints := 0
		for _, slice := range im.slices.of(key) {
			endpoints += len(slice.Endpoints)
		}
		im.observer.Imported(key, clusters, endpoints)
	}
	return err
}

func (im *importer) writes() int { return im.imports.writes + im.services.writes + im.slices.writes }

// collides tells whether a source's derived name is taken, and if so waits for it.
func (im *importer) collides(ctx context.Context, key Key, s source) bool {
	derived := Key{Namespace: key.Namespace, Name: s.derivedName}
	if holder := im.services.get(derived); holder == nil || importOf(holder) == key.Name {
		return false
	}
	addTo(im.blocked, derived, key.Name)
	im.report(ctx, NameCollision, key, fmt.Errorf("its endpoints in %s are not imported, because the Service %s is in use for something else", s.cluster, derived))
	return true
}

func (im *importer) remove(ctx context.Context, key Key) error {
	if err := im.prune(ctx, key, nil); err != nil {
		return err
	}
	if imported := im.imports.get(key); imported != nil {
		return im.imports.delete(ctx, imported)
	}
	return nil
}

// ensure goes on past a source that fails, and returns the first failure.
func (im *importer) ensure(ctx context.Context, key Key, sources []source) (err error) {
	m := merge(sources)
	for _, conflict := range m.conflicts {
		im.report(ctx, Conflict, key, conflict)
	}
	owner := im.imports.get(key)
	if owner == nil {
		if owner, err = im.saveImport(ctx, key, m, sources); err != nil {
			return err
		}
	}
	for _, s := range sources {
		before := im.services.writes
		derived, failure := im.ensureDerived(ctx, owner, m.importType, s)
		if failure == nil && (!s.settled || im.services.writes > before) {
			failure = im.ensureSlices(ctx, key, derived, s.instances)
		}
		err = cmp.Or(err, failure)
	}
	err = cmp.Or(err, im.prune(ctx, key, sources))
	_, failure := im.saveImport(ctx, key, m, sources)
	return cmp.Or(err, failure)
}

// saveImport creates the ServiceImport or brings it up to date, if it needs either.
func (im *importer) saveImport(ctx context.Context, key Key, m merged, sources []source) (*mcs.ServiceImport, error) {
	existing := im.imports.get(key)
	wanted := &mcs.ServiceImport{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if existing != nil {
		wanted = existing.DeepCopy()
	}
	if err := im.describe(wanted, m, sources); err != nil {
		return nil, err
	}
	if existing != nil && equality.Semantic.DeepEqual(existing, wanted) {
		return existing, nil
	}
	clusters := slices.Clone(wanted.Status.Clusters)
	if err := im.imports.save(ctx, wanted); err != nil || slices.Equal(wanted.Status.Clusters, clusters) {
		return wanted, err
	}
	// AWS's CRD takes the status with the rest; the upstream one has a subresource for it.
	wanted = wanted.DeepCopy()
	wanted.Status.Clusters = clusters
	return wanted, im.imports.saveStatus(ctx, wanted)
}

func (im *importer) describe(imported *mcs.ServiceImport, m merged, sources []source) error {
	type derivation struct {
		Cluster string `json:"cluster"`
		Service string `json:"derived-service"`
	}
	var derivations []derivation
	spec := &imported.Spec
	spec.Type, spec.Ports, spec.IPs, imported.Status.Clusters = m.importType, nil, nil, nil
	for _, p := range m.ports {
		spec.Ports = append(spec.Ports, mcs.ServicePort{Name: p.name, Protocol: p.protocol, Port: p.number})
	}
	for _, s := range sources {
		derivations = append(derivations, derivation{s.cluster, s.derivedName})
		imported.Status.Clusters = append(imported.Status.Clusters, mcs.ClusterStatus{Cluster: s.cluster})
		derived := im.services.get(Key{Namespace: imported.Namespace, Name: s.derivedName})
		if m.importType != mcs.Headless && derived != nil && derived.Spec.ClusterIP != "" && derived.Spec.ClusterIP != corev1.ClusterIPNone {
			spec.IPs = append(spec.IPs, derived.Spec.ClusterIP)
		}
	}
	encoded, err := json.Marshal(derivations)
	metav1.SetMetaDataAnnotation(&imported.ObjectMeta, derivedAnnotation, string(encoded))
	return err
}
