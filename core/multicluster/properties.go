package multicluster

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
)

// The ClusterProperty objects that say who a cluster is, and which set it is in.
const (
	ClusterIDProperty = "cluster.clusterset.k8s.io"
	SetIDProperty     = "clusterset.k8s.io"
)

// PropertyKind is ClusterProperty, which is handled as an unstructured object.
var PropertyKind = schema.GroupVersionKind{Group: "about.k8s.io", Version: "v1alpha1", Kind: "ClusterProperty"}

// NewProperty returns a ClusterProperty.
func NewProperty(name, value string) *unstructured.Unstructured {
	property := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"value": value}}}
	property.SetGroupVersionKind(PropertyKind)
	property.SetName(name)
	return property
}

// PropertyValue reads a ClusterProperty. A nil one is empty.
func PropertyValue(obj client.Object) string {
	property, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return ""
	}
	value, _, _ := unstructured.NestedString(property.Object, "spec", "value")
	return value
}

// properties is the cluster's identity. While err is set, neither side works.
type properties struct {
	cluster, set string
	err          error
}

func (p *properties) watch(ctx context.Context, w control.Watcher, changed func()) error {
	p.err = p.check()
	return w.Watch(ctx, NewProperty("", ""), func(old, current client.Object) {
		cluster, set := p.cluster, p.set
		switch cmp.Or(current, old).GetName() {
		case ClusterIDProperty:
			p.cluster = PropertyValue(current)
		case SetIDProperty:
			p.set = PropertyValue(current)
		}
		if cluster != p.cluster || set != p.set {
			p.err = p.check()
			changed()
		}
	})
}

func (p *properties) check() error {
	const missing = "the ClusterProperty %s is missing or empty, so the cluster neither exports nor imports; add it with a spec.value"
	switch {
	case p.cluster == "":
		return fmt.Errorf(missing, ClusterIDProperty)
	case p.set == "":
		return fmt.Errorf(missing, SetIDProperty)
	case len(validation.IsValidLabelValue(p.cluster)) > 0:
		return fmt.Errorf("the ClusterProperty %s is %.80q, which cannot be a label's value, so the cluster neither exports nor imports; "+
			"give it up to 63 letters, digits, dots and dashes", ClusterIDProperty, p.cluster)
	}
	return nil
}
