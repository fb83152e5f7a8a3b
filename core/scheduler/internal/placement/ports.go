package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

const anyAddress = "0.0.0.0"

// port is a host port. With no address, it stands for that port on all of them together.
type port struct {
	protocol corev1.Protocol
	number   int32
	address  string
}

func (p port) on(address string) port { return port{p.protocol, p.number, address} }

type portUse struct {
	counts nodeset.Column
	total  int64
}

func hostPorts(pod *corev1.Pod) []port {
	var ports []port
	add := func(container *corev1.Container) {
		for _, p := range container.Ports {
			if p.HostPort > 0 {
				ports = append(ports, port{cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort, cmp.Or(p.HostIP, anyAddress)})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if policy := pod.Spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&pod.Spec.InitContainers[i])
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}

func (c *Cluster) countPorts(ports []port, slot int, delta int64) {
	for _, p := range ports {
		for _, key := range []port{p, p.on("")} {
			use := c.ports[key]
			if use == nil {
				use = &portUse{}
				c.ports[key] = use
			}
			use.counts.Add(slot, delta)
			if use.total += delta; use.total == 0 {
				delete(c.ports, key)
			}
		}
	}
}

// portsTaken returns the nodes where one of the ports is in use.
func (c *Cluster) portsTaken(ports []port) nodeset.Set {
	nodes := c.arena.New()
	for _, p := range ports {
		if p.address == anyAddress {
			p = p.on("")
		}
		for _, rival := range []port{p, p.on(anyAddress)} {
			if use := c.ports[rival]; use != nil {
				use.counts.JoinPositive(nodes)
			}
		}
	}
	return nodes
}
