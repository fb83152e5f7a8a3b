package multicluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// wanted is what should be registered for a service, by id: every port of every
// address, ready or not.
func (e *exporter) wanted(key Key) map[string]*instance {
	export, source := e.exported(key)
	if source == nil {
		return nil
	}
	common := instance{
		cluster: e.properties.cluster, set: e.properties.set,
		importType: mcs.ClusterSetIP, exportedAtMillis: export.CreationTimestamp.UnixMilli(),
	}
	if source.Spec.ClusterIP == corev1.ClusterIPNone {
		common.importType = mcs.Headless
	}
	instances := map[string]*instance{}
	for _, slice := range e.slices.of(key) {
		if common.family = slice.AddressType; common.family != discoveryv1.AddressTypeFQDN {
			addInstances(instances, common, source, slice)
		}
	}
	return instances
}

func addInstances(instances map[string]*instance, common instance, source *corev1.Service, slice *discoveryv1.EndpointSlice) {
	ports := portsOf(slice)
	for n, p := range ports {
		at := slices.IndexFunc(source.Spec.Ports, func(candidate corev1.ServicePort) bool { return candidate.Name == p.name })
		if at < 0 || p.number == 0 {
			continue
		}
		common.port, common.servicePort = p, servicePortOf(source.Spec.Ports[at])
		qualifier := common.cluster
		if n > 0 && ports[n-1].number == p.number && ports[n-1].protocol == p.protocol {
			qualifier += "/" + p.name // two of the Service's ports lead to one of the pod's
		}
		for i := range slice.Endpoints {
			for _, address := range slice.Endpoints[i].Addresses {
				one := common
				one.id, one.endpoint = instanceID(address, p, qualifier), endpointOf(&slice.Endpoints[i], address)
				// An address is listed twice while it passes from one pod to another.
				if twin := instances[one.id]; twin == nil || !twin.ready {
					instances[one.id] = &one
				}
			}
		}
	}
}

// portsOf lists a slice's ports in order.
func portsOf(slice *discoveryv1.EndpointSlice) []port {
	ports := make([]port, len(slice.Ports))
	for i, p := range slice.Ports {
		ports[i] = port{name: ptr.Deref(p.Name, ""), protocol: ptr.Deref(p.Protocol, corev1.ProtocolTCP), number: ptr.Deref(p.Port, 0)}
	}
	slices.SortFunc(ports, comparePorts)
	return ports
}

func servicePortOf(p corev1.ServicePort) servicePort {
	return servicePort{port{name: p.Name, protocol: cmp.Or(p.Protocol, corev1.ProtocolTCP), number: p.Port}, p.TargetPort.String()}
}

// endpointOf takes a readiness that is not set as false, as AWS's controller does.
func endpointOf(listed *discoveryv1.Endpoint, address string) endpoint {
	return endpoint{
		address: address, hostname: ptr.Deref(listed.Hostname, ""), node: ptr.Deref(listed.NodeName, ""),
		ready: ptr.Deref(listed.Conditions.Ready, false),
	}
}
