package multicluster

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// The names that AWS's controller uses.
const (
	finalizer         = "multicluster.k8s.aws/service-export-finalizer"
	derivedAnnotation = "multicluster.k8s.aws/derived-service"
	controllerName    = "aws-cloud-map-mcs-controller-for-k8s"
)

// MaxEndpointsPerSlice bounds an imported EndpointSlice.
const MaxEndpointsPerSlice = 100

// derivedName is the name of the Service that holds one cluster's part of an import.
func derivedName(service Key, cluster string) string {
	return "imported-" + shortHash(service.Namespace+service.Name+cluster)
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:10])
}

func keyOf(obj client.Object) Key { return client.ObjectKeyFromObject(obj) }

// importOf names the import that a derived Service or its slice belongs to. It is
// empty for anything that the importer did not make, such as the like-labelled
// objects of another multi-cluster controller.
func importOf[P client.Object](obj P) string {
	labels := obj.GetLabels()
	name, cluster := labels[mcs.LabelServiceName], labels[mcs.LabelSourceCluster]
	if name == "" || cluster == "" {
		return ""
	}
	if _, isSlice := client.Object(obj).(*discoveryv1.EndpointSlice); isSlice {
		if labels[discoveryv1.LabelManagedBy] != controllerName {
			return ""
		}
	} else if obj.GetName() != derivedName(Key{Namespace: obj.GetNamespace(), Name: name}, cluster) {
		return ""
	}
	return name
}

// ImportedFrom tells which service and cluster a slice was imported from. It is
// false for a slice that the importer did not make.
func ImportedFrom(slice *discoveryv1.EndpointSlice) (service Key, cluster string, ok bool) {
	name := importOf(slice)
	return Key{Namespace: slice.Namespace, Name: name}, slice.Labels[mcs.LabelSourceCluster], name != ""
}

func isOwnImport(imported *mcs.ServiceImport) bool {
	_, ok := imported.Annotations[derivedAnnotation]
	return ok
}
