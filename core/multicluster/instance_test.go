package multicluster

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestDerivedNamesAreThoseOfTheAWSController(t *testing.T) {
	for _, c := range [][4]string{
		{"demo", "nginx-hello", "cls1", "imported-9cfu7k5mkr"},
		{"http-ns-name", "svc-name", "test-mcs-clusterid-1", "imported-vm6pdvp7di"},
		{"http-ns-name", "svc-name", "test-mcs-clusterid-2", "imported-i8hm9c3um2"},
		{"shop", "checkout", "east", "imported-8fik046e3d"},
		{"shop", "web", "1a", "imported-jooo3650hj"},
		{"shop", "web1", "a", "imported-jooo3650hj"},
	} {
		assert.Equal(t, c[3], derivedName(Key{Namespace: c[0], Name: c[1]}, c[2]))
	}
}

func TestInstanceIDsNameTheClusterAndFit(t *testing.T) {
	assert.Equal(t, "tcp-10_0_1_5-8080-east", instanceID("10.0.1.5", httpPort, "east"))
	assert.Equal(t, "udp-2001_db8__1-53-east", instanceID("2001:db8::1", port{protocol: corev1.ProtocolUDP, number: 53}, "east"))

	address, p, long := "2001:1db8:1111:2222:3333:4444:5555:6666", port{protocol: corev1.ProtocolSCTP, number: 65535}, strings.Repeat("c", 62)
	assert.LessOrEqual(t, len(instanceID(address, p, long+"1")), 64)
	assert.NotEqual(t, instanceID(address, p, long+"1"), instanceID(address, p, long+"2"))
}

func TestAttributes(t *testing.T) {
	written := map[string]string{
		"AWS_INSTANCE_IPV4": "10.0.1.5", "AWS_INSTANCE_PORT": "8080", "ENDPOINT_PORT_NAME": "http", "ENDPOINT_PROTOCOL": "TCP",
		"SERVICE_PORT": "80", "SERVICE_PORT_NAME": "http", "SERVICE_PROTOCOL": "TCP", "SERVICE_TARGET_PORT": "web",
		"SERVICE_TYPE": "ClusterSetIP", "CLUSTER_ID": "east", "CLUSTERSET_ID": "prod", "READY": "true",
		"SERVICE_EXPORT_CREATION_TIMESTAMP": "1735689600000", "HOSTNAME": "", "NODENAME": "main-0",
		"K8S_CONTROLLER": "aws-cloud-map-mcs-controller-for-k8s fleetsim",
	}
	parsed, ok := parseInstance("id", written)
	require.True(t, ok)
	assert.Equal(t, written, parsed.attributes())

	for key := range written {
		lacking := maps.Clone(written)
		delete(lacking, key)
		_, ok := parseInstance("id", lacking)
		assert.Equal(t, key == "HOSTNAME" || key == "NODENAME" || key == "K8S_CONTROLLER", ok, "without %s", key)
	}
	for key, value := range map[string]string{"AWS_INSTANCE_PORT": "65536", "READY": "soon", "AWS_INSTANCE_IPV4": "web", "SERVICE_TYPE": "NodePort"} {
		bad := maps.Clone(written)
		bad[key] = value
		_, ok := parseInstance("id", bad)
		assert.False(t, ok, "%s=%s", key, value)
	}

	written["OWNER"], written["AWS_INSTANCE_IPV6"] = "platform", "2001:db8::1"
	annotated, _ := parseInstance("id", written)
	assert.Equal(t, parsed, annotated, "foreign attributes make no difference, and IPv4 wins")
}
