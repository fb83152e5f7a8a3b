package endpoints

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
)

// truths spares each endpoint three allocations.
var truths = map[bool]*bool{false: new(false), true: new(true)}

func (c *controller) endpointOf(service *corev1.Service, pod *corev1.Pod) discoveryv1.Endpoint {
	serving, terminating := podkind.Ready(pod), pod.DeletionTimestamp != nil
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{pod.Status.PodIP}, NodeName: new(pod.Spec.NodeName),
		TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Conditions: discoveryv1.EndpointConditions{
			Ready: truths[service.Spec.PublishNotReadyAddresses || serving && !terminating], Serving: truths[serving], Terminating: truths[terminating],
		},
	}
	if node := c.nodes.Get("", pod.Spec.NodeName); node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
		endpoint.Zone = new(node.Labels[corev1.LabelTopologyZone])
	}
	if pod.Spec.Hostname != "" && pod.Spec.Subdomain == service.Name {
		endpoint.Hostname = new(pod.Spec.Hostname)
	}
	return endpoint
}

// portsOf leaves out a port that targets a name which the pod does not have.
func portsOf(service *corev1.Service, pod *corev1.Pod) (ports []discoveryv1.EndpointPort) {
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		if number, ok := targetOf(port, pod); ok {
			ports = append(ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &number, AppProtocol: port.AppProtocol})
		}
	}
	return ports
}

func targetOf(port *corev1.ServicePort, pod *corev1.Pod) (int32, bool) {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal, true
	}
	for _, containers := range [...][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			for _, offered := range containers[i].Ports {
				if offered.Name == port.TargetPort.StrVal && offered.Protocol == port.Protocol {
					return offered.ContainerPort, true
				}
			}
		}
	}
	return 0, false
}

func samePort(a, b discoveryv1.EndpointPort) bool { return *a.Name == *b.Name && *a.Port == *b.Port }

// publish writes the pages that changed. A Service with no endpoints keeps one empty slice.
func (c *controller) publish(service *corev1.Service, b *book) {
	if len(b.pages) == 0 {
		b.pages = []*page{{changed: true}}
	}
	left := len(b.pages)
	b.pages = slices.DeleteFunc(b.pages, func(p *page) bool {
		if len(p.endpoints) > 0 || left == 1 {
			return false
		}
		if left--; p.stored != nil {
			b.spare = append(b.spare, p.stored)
		}
		return true
	})
	for _, p := range b.pages {
		if p.changed {
			c.write(service, b, p)
		}
	}
	for _, slice := range b.spare {
		c.Delete(slice)
	}
	b.spare = nil
}

func (c *controller) write(service *corev1.Service, b *book, p *page) {
	if p.changed = false; len(p.endpoints) == 0 {
		p.ports = nil
	}
	fresh := p.stored == nil
	fill := func(slice *discoveryv1.EndpointSlice) {
		slice.Endpoints, slice.Ports, slice.Generation = p.endpoints, p.ports, slice.Generation+1
		if !fresh {
			return
		}
		slice.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(service, c.services.GVK)}
		slice.Labels = owned.With(service.Labels, discoveryv1.LabelServiceName, service.Name, discoveryv1.LabelManagedBy, manager)
		if service.Spec.ClusterIP == corev1.ClusterIPNone {
			slice.Labels[corev1.IsHeadlessService] = ""
		}
	}
	if fresh && len(b.spare) > 0 {
		p.stored, b.spare = b.spare[0], b.spare[1:]
	}
	if p.stored != nil {
		p.stored = c.slices.Edit(p.stored, fill)
		return
	}
	p.stored = &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, GenerateName: service.Name + "-"}, AddressType: discoveryv1.AddressTypeIPv4,
	}
	fill(p.stored)
	_ = c.slices.Create(p.stored) // Only a limit refuses it, which ends the run.
}
