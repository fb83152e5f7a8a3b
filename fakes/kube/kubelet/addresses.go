package kubelet

import (
	"encoding/binary"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
)

// Each cluster has a /12, from 10.16.0.0 on.
const (
	firstNetwork = 10<<24 | 16<<16
	networkSize  = 1 << 20
)

// addresses hands out pod IPs in turn, passing over those that pods still hold.
type addresses struct {
	network, last uint32
	taken         []bool // by offset
}

func newAddresses(network int) addresses {
	return addresses{network: firstNetwork + uint32(network)*networkSize}
}

func (a *addresses) see(old, pod *corev1.Pod) {
	if old != nil && pod != nil && old.Status.PodIP == pod.Status.PodIP {
		return
	}
	if offset, ok := a.offsetOf(old); ok {
		a.taken[offset] = false
	}
	if offset, ok := a.offsetOf(pod); ok {
		a.taken = append(a.taken, make([]bool, max(0, int(offset)+1-len(a.taken)))...)
		a.taken[offset] = true
	}
}

func (a *addresses) offsetOf(pod *corev1.Pod) (uint32, bool) {
	if pod == nil || pod.Status.PodIP == "" {
		return 0, false
	}
	ip, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil || !ip.Is4() {
		return 0, false
	}
	bytes := ip.As4()
	offset := binary.BigEndian.Uint32(bytes[:]) - a.network
	return offset, offset < networkSize
}

// assign gives addresses to a pod that is being edited.
func (a *addresses) assign(pod *corev1.Pod, node *corev1.Node) {
	status := &pod.Status
	if status.PodIP != "" {
		return
	}
	if node != nil {
		for _, address := range node.Status.Addresses {
			if address.Type == corev1.NodeInternalIP && status.HostIP == "" {
				status.HostIP = address.Address
			}
		}
	}
	if status.PodIP = status.HostIP; !pod.Spec.HostNetwork || status.HostIP == "" {
		status.PodIP = a.next()
	}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
}

func (a *addresses) next() string {
	for range networkSize {
		a.last = (a.last + 1) % networkSize
		if free := int(a.last) >= len(a.taken) || !a.taken[a.last]; free && a.last != 0 {
			break
		}
	}
	var bytes [4]byte
	binary.BigEndian.PutUint32(bytes[:], a.network+a.last)
	return netip.AddrFrom4(bytes).String()
}
