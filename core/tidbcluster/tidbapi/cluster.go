// Package tidbapi is the TidbCluster of pingcap.com/v1alpha1, with the naming and
// counting rules that the operator and the HA rule share. Only fields that bear on
// placement or health are typed; the rest pass through decoding and encoding as written.
package tidbapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GVK identifies the kind.
var GVK = schema.GroupVersionKind{Group: "pingcap.com", Version: "v1alpha1", Kind: "TidbCluster"}

// AddToScheme registers TidbCluster and its list.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GVK.GroupVersion(), &TidbCluster{}, &TidbClusterList{})
	metav1.AddToGroupVersion(scheme, GVK.GroupVersion())
	return nil
}

// TidbCluster is one database.
type TidbCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// Key is the cluster's namespace and name.
func (c *TidbCluster) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: c.Name}
}

// TidbClusterList is what listing clusters returns.
type TidbClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TidbCluster `json:"items"`
}

var _ client.Object = (*TidbCluster)(nil)
