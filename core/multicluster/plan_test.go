package multicluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	derivedService = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "imported-x", UID: "uid"}}
	httpPort       = port{name: "http", protocol: corev1.ProtocolTCP, number: 8080}
)

// span makes ready instances of the addresses numbered from, up to but not including to.
func span(from, to int) (instances []*instance) {
	for i := from; i < to; i++ {
		address := fmt.Sprintf("10.0.%d.%d", i/100, 100+i%100)
		instances = append(instances, &instance{endpoint: endpoint{address: address, ready: true}, family: discoveryv1.AddressTypeIPv4, port: httpPort})
	}
	return instances
}

func slicesHolding(groups ...[]*instance) (existing []*discoveryv1.EndpointSlice) {
	for _, instances := range groups {
		existing = append(existing, planSlices(derivedService, nil, instances).create...)
	}
	return existing
}

func sizes(planned []*discoveryv1.EndpointSlice) (counts []int) {
	for _, slice := range planned {
		counts = append(counts, len(slice.Endpoints))
	}
	return counts
}

func TestPlanTakesTheFewestWrites(t *testing.T) {
	renamed := span(0, 3)
	for i := range renamed {
		renamed[i].port.name = "web"
	}
	for name, c := range map[string]struct {
		existing               [][]*instance
		wanted                 []*instance
		update, delete, create []int
	}{
		"new slices hold 100":        {wanted: span(0, 250), create: []int{100, 100, 50}},
		"above 100 it settles":       {existing: [][]*instance{span(0, 250)}, wanted: span(0, 250)},
		"slices are not compacted":   {existing: [][]*instance{span(0, 5), span(5, 10)}, wanted: span(0, 10)},
		"an emptied slice goes":      {existing: [][]*instance{span(0, 5), span(5, 12)}, wanted: span(0, 5), delete: []int{7}},
		"a changed slice fills":      {existing: [][]*instance{span(0, 5), span(5, 12)}, wanted: slices.Concat(span(0, 11), span(20, 24)), update: []int{10}},
		"an emptied slice is reused": {existing: [][]*instance{span(0, 5), span(5, 12)}, wanted: slices.Concat(span(0, 5), span(20, 22)), update: []int{2}},
		"all the rest fit":           {existing: [][]*instance{span(0, 90)}, wanted: span(0, 100), update: []int{100}},
		"not all the rest fit":       {existing: [][]*instance{span(0, 90)}, wanted: span(0, 101), create: []int{11}},
		"a duplicate is dropped":     {existing: [][]*instance{span(0, 5), span(4, 8)}, wanted: span(0, 8), update: []int{3}},
		"a renamed port updates":     {existing: [][]*instance{span(0, 3)}, wanted: renamed, update: []int{3}},
	} {
		t.Run(name, func(t *testing.T) {
			p := planSlices(derivedService, slicesHolding(c.existing...), c.wanted)
			assert.Equal(t, [][]int{c.update, c.delete, c.create}, [][]int{sizes(p.update), sizes(p.delete), sizes(p.create)})
		})
	}
}

func TestAKnownAddressIsRefreshed(t *testing.T) {
	for _, change := range []endpoint{{ready: false}, {ready: true, hostname: "web-0"}, {ready: true, node: "main-1"}} {
		wanted := span(0, 1)
		change.address = wanted[0].address
		wanted[0].endpoint = change
		p := planSlices(derivedService, slicesHolding(span(0, 1)), wanted)
		require.Len(t, p.update, 1)
		assert.Equal(t, change, endpointOf(&p.update[0].Endpoints[0], change.address))
	}
}

func TestSlicesAreGroupedByPortsAndFamily(t *testing.T) {
	admin := span(0, 2)
	for i := range admin {
		admin[i].port = port{name: "admin", protocol: corev1.ProtocolTCP, number: 9000}
	}
	v6 := &instance{endpoint: endpoint{address: "2001:db8::1"}, family: discoveryv1.AddressTypeIPv6, port: httpPort}
	var got []string
	for _, slice := range slicesHolding(slices.Concat(span(0, 5), admin, []*instance{v6})) {
		got = append(got, fmt.Sprint(slice.AddressType, " ports=", len(slice.Ports), " endpoints=", len(slice.Endpoints)))
	}
	assert.ElementsMatch(t, []string{"IPv4 ports=2 endpoints=2", "IPv4 ports=1 endpoints=3", "IPv6 ports=1 endpoints=1"}, got)

	p := planSlices(derivedService, slicesHolding(span(0, 5)), []*instance{v6})
	assert.Equal(t, [][]int{nil, {5}, {1}}, [][]int{sizes(p.update), sizes(p.delete), sizes(p.create)}, "a slice's family cannot change")
}
