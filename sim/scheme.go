package sim

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"

	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
)

// Scheme returns the kinds that are typed in a run: those that Fleetsim's systems need,
// and those of options.Scheme. Runs share that one, so it is only read.
func Scheme(options Options) *runtime.Scheme {
	users := options.Scheme
	scheme := apiserver.NewScheme()
	systems := runtime.NewSchemeBuilder(tidbapi.AddToScheme, nodescore.AddToScheme, mcs.Install)
	utilruntime.Must(systems.AddToScheme(scheme))
	if users == nil {
		return scheme
	}
	var added []schema.GroupVersionKind
	for gvk := range users.AllKnownTypes() {
		if gvk.Version != runtime.APIVersionInternal && !scheme.Recognizes(gvk) {
			added = append(added, gvk)
		}
	}
	slices.SortFunc(added, func(a, b schema.GroupVersionKind) int { return cmp.Compare(a.String(), b.String()) })
	for _, gvk := range added {
		example, err := users.New(gvk)
		utilruntime.Must(err)
		scheme.AddKnownTypeWithName(gvk, example)
	}
	return scheme
}
