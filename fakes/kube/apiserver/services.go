package apiserver

import (
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func defaultService(spec *corev1.ServiceSpec) {
	setDefault(&spec.Type, corev1.ServiceTypeClusterIP)
	setDefault(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	if spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		pointDefault(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		pointDefault(&spec.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
		pointDefault(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		setDefault(&spec.Ports[i].Protocol, corev1.ProtocolTCP)
		setDefault(&spec.Ports[i].TargetPort, intstr.FromInt32(spec.Ports[i].Port))
	}
	if spec.Type != corev1.ServiceTypeExternalName {
		pointDefault(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		pointDefault(&spec.AllocateLoadBalancerNodePorts, true)
	}
	if hasNodePorts(spec) {
		setDefault(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
}

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

// allocateService gives a service its cluster IP and node ports. Those of old,
// which may be nil, stay unless service names others.
func (s *Server) allocateService(service, old *corev1.Service) error {
	spec := &service.Spec
	if old != nil && hasNodePorts(&old.Spec) && !hasNodePorts(spec) {
		releaseNodePorts(spec)
	}
	if spec.Type == corev1.ServiceTypeExternalName {
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
		return nil
	}
	if len(spec.ClusterIPs) > 0 {
		setDefault(&spec.ClusterIP, spec.ClusterIPs[0])
	}
	if old != nil {
		setDefault(&spec.ClusterIP, old.Spec.ClusterIP)
	}
	services := store.Of[corev1.Service](s.store)
	taken := services.Index("allocated", allocations)
	held := func(obj store.Object) bool { return store.KeyOf(obj) != store.KeyOf(service) }
	if spec.ClusterIP == "" {
		spec.ClusterIP = s.freeAddress(service, taken)
	} else if old == nil && slices.ContainsFunc(taken.List(spec.ClusterIP), held) {
		problem := field.Invalid(field.NewPath("spec", "clusterIPs"), spec.ClusterIP, "provided IP is already allocated")
		return invalid(services.Kind, service, field.ErrorList{problem})
	}
	if len(spec.ClusterIPs) == 0 {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0 {
		// Its slices are written by others, in either family, whatever the cluster's own are.
		pointDefault(&spec.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
		if len(spec.IPFamilies) == 0 && *spec.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack {
			spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
		}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	pointDefault(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
	if hasNodePorts(spec) && ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
		allocateNodePorts(spec, old, taken)
	}
	return nil
}

func releaseNodePorts(spec *corev1.ServiceSpec) {
	spec.ExternalTrafficPolicy, spec.AllocateLoadBalancerNodePorts, spec.Ports = "", nil, slices.Clone(spec.Ports)
	for i := range spec.Ports {
		spec.Ports[i].NodePort = 0
	}
}

// allocations lists the address and the node ports that a service holds.
func allocations(obj store.Object) []string {
	service, _ := obj.(*corev1.Service)
	var held []string
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone {
		held = append(held, ip)
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			held = append(held, strconv.Itoa(int(port.NodePort)))
		}
	}
	return held
}

// freeAddress draws from 10.96.0.0/12, kubeadm's range for services.
func (s *Server) freeAddress(service *corev1.Service, taken *store.Index) string {
	draws := s.store.Draws().Stream("cluster IP", store.KeyOf(service).String())
	for {
		address := netip.AddrFrom4([4]byte{10, byte(96 + draws.IntN(16)), byte(draws.IntN(256)), byte(1 + draws.IntN(254))}).String()
		if taken.Count(address) == 0 {
			return address
		}
	}
}

func allocateNodePorts(spec *corev1.ServiceSpec, old *corev1.Service, taken *store.Index) {
	const firstNodePort = 30_000
	used := func(number int32) bool {
		return taken.Count(strconv.Itoa(int(number))) > 0 ||
			slices.ContainsFunc(spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == number })
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		if old != nil {
			if at := slices.IndexFunc(old.Spec.Ports, func(had corev1.ServicePort) bool { return had.Name == port.Name }); at >= 0 {
				setDefault(&port.NodePort, old.Spec.Ports[at].NodePort)
			}
		}
		for number := int32(firstNodePort); port.NodePort == 0; number++ {
			if !used(number) {
				port.NodePort = number
			}
		}
	}
}
