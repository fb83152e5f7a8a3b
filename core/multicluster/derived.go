package multicluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// ensureDerived keeps the Service that stands for one cluster's part of an import.
func (im *importer) ensureDerived(ctx context.Context, owner *mcs.ServiceImport, importType mcs.ServiceImportType, s source) (*corev1.Service, error) {
	headless := importType == mcs.Headless
	derived := im.services.get(Key{Namespace: owner.Namespace, Name: s.derivedName})
	if derived != nil && headless != (derived.Spec.ClusterIP == corev1.ClusterIPNone) {
		// A clusterIP cannot be changed.
		if err := im.removeSource(ctx, keyOf(owner), s.cluster); err != nil {
			return nil, err
		}
		derived = nil
	}
	samePort := func(have corev1.ServicePort, want servicePort) bool { return servicePortOf(have) == want }
	switch {
	case derived == nil:
		derived = newDerived(owner, s, headless)
	case metav1.IsControlledBy(derived, owner) && slices.EqualFunc(derived.Spec.Ports, s.ports, samePort):
		return derived, nil
	default:
		derived = derived.DeepCopy()
	}
	derived.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, mcs.SchemeGroupVersion.WithKind(mcs.ServiceImportKindName))}
	derived.Spec.Ports = make([]corev1.ServicePort, len(s.ports))
	for i, p := range s.ports {
		derived.Spec.Ports[i] = corev1.ServicePort{Name: p.name, Protocol: p.protocol, Port: p.number, TargetPort: intstr.Parse(p.target)}
	}
	return derived, im.services.save(ctx, derived)
}

func newDerived(owner *mcs.ServiceImport, s source, headless bool) *corev1.Service {
	derived := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.Namespace, Name: s.derivedName,
			Labels: map[string]string{mcs.LabelServiceName: owner.Name, mcs.LabelSourceCluster: s.cluster},
		},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP},
	}
	if headless {
		derived.Spec.ClusterIP = corev1.ClusterIPNone
	}
	return derived
}

// prune deletes what was derived from clusters other than the sources.
func (im *importer) prune(ctx context.Context, key Key, sources []source) error {
	var clusters []string
	for _, slice := range im.slices.of(key) {
		clusters = append(clusters, slice.Labels[mcs.LabelSourceCluster])
	}
	for _, derived := range im.services.of(key) {
		clusters = append(clusters, derived.Labels[mcs.LabelSourceCluster])
	}
	slices.Sort(clusters)
	for _, cluster := range slices.Compact(clusters) {
		if !slices.ContainsFunc(sources, func(s source) bool { return s.cluster == cluster }) {
			if err := im.removeSource(ctx, key, cluster); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeSource deletes a derived Service and, without waiting for the garbage
// collector, its slices.
func (im *importer) removeSource(ctx context.Context, key Key, cluster string) error {
	for _, slice := range im.slicesFrom(key, cluster) {
		if err := im.slices.delete(ctx, slice); err != nil {
			return err
		}
	}
	derived := im.services.get(Key{Namespace: key.Namespace, Name: derivedName(key, cluster)})
	if derived == nil || importOf(derived) != key.Name {
		return nil
	}
	return im.services.delete(ctx, derived)
}

func (im *importer) slicesFrom(key Key, cluster string) []*discoveryv1.EndpointSlice {
	return slices.DeleteFunc(im.slices.of(key), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[mcs.LabelSourceCluster] != cluster
	})
}

func (im *importer) ensureSlices(ctx context.Context, key Key, derived *corev1.Service, instances []*instance) error {
	p := planSlices(derived, im.slicesFrom(key, derived.Labels[mcs.LabelSourceCluster]), instances)
	for _, step := range []struct {
		slices []*discoveryv1.EndpointSlice
		write  func(context.Context, *discoveryv1.EndpointSlice) error
	}{{p.update, im.slices.save}, {p.delete, im.slices.delete}, {p.create, im.slices.save}} {
		for _, slice := range step.slices {
			if err := step.write(ctx, slice); err != nil {
				return err
			}
		}
	}
	return nil
}
