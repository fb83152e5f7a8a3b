package multicluster

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// The attributes of an instance.
const (
	attributeIPv4             = "AWS_INSTANCE_IPV4"
	attributeIPv6             = "AWS_INSTANCE_IPV6"
	attributePort             = "AWS_INSTANCE_PORT"
	attributePortName         = "ENDPOINT_PORT_NAME"
	attributeProtocol         = "ENDPOINT_PROTOCOL"
	attributeServicePort      = "SERVICE_PORT"
	attributeServicePortName  = "SERVICE_PORT_NAME"
	attributeServiceProtocol  = "SERVICE_PROTOCOL"
	attributeTargetPort       = "SERVICE_TARGET_PORT"
	attributeType             = "SERVICE_TYPE"
	attributeCluster          = "CLUSTER_ID"
	attributeSet              = "CLUSTERSET_ID"
	attributeReady            = "READY"
	attributeExportedAtMillis = "SERVICE_EXPORT_CREATION_TIMESTAMP"
	attributeHostname         = "HOSTNAME"
	attributeNode             = "NODENAME"
	attributeController       = "K8S_CONTROLLER"
)

type port struct {
	name     string
	protocol corev1.Protocol
	number   int32
}

func comparePorts(a, b port) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.name, b.name))
}

// servicePort is a Service's port, with its target as a number or a name.
type servicePort struct {
	port
	target string
}

// endpoint is one address, as an EndpointSlice lists it.
type endpoint struct {
	address, hostname, node string
	ready                   bool
}

// instance is one port of one endpoint. It has only the attributes that the
// exporter writes, so those of others never make two instances differ.
type instance struct {
	id, cluster, set string
	endpoint
	family           discoveryv1.AddressType
	port             port
	servicePort      servicePort
	importType       mcs.ServiceImportType
	exportedAtMillis int64
}

// instanceID tells clusters apart, because their pods may have equal addresses.
func instanceID(address string, p port, qualifier string) string {
	const longest = 64
	underscored := strings.ReplaceAll(strings.ReplaceAll(address, ".", "_"), ":", "_")
	id := strings.ToLower(string(p.protocol)) + "-" + underscored + "-" + strconv.Itoa(int(p.number)) + "-"
	if len(id)+len(qualifier) > longest {
		qualifier = shortHash(qualifier)
	}
	return id + qualifier
}

func (i *instance) attributes() map[string]string {
	addressKey := attributeIPv4
	if i.family == discoveryv1.AddressTypeIPv6 {
		addressKey = attributeIPv6
	}
	return map[string]string{
		addressKey:                i.address,
		attributePort:             strconv.Itoa(int(i.port.number)),
		attributePortName:         i.port.name,
		attributeProtocol:         string(i.port.protocol),
		attributeServicePort:      strconv.Itoa(int(i.servicePort.number)),
		attributeServicePortName:  i.servicePort.name,
		attributeServiceProtocol:  string(i.servicePort.protocol),
		attributeTargetPort:       i.servicePort.target,
		attributeType:             string(i.importType),
		attributeCluster:          i.cluster,
		attributeSet:              i.set,
		attributeReady:            strconv.FormatBool(i.ready),
		attributeExportedAtMillis: strconv.FormatInt(i.exportedAtMillis, 10),
		attributeHostname:         i.hostname,
		attributeNode:             i.node,
		attributeController:       controllerName + " fleetsim",
	}
}

// parseInstance is false for an instance that lacks an attribute or has a bad one.
func parseInstance(id string, attributes map[string]string) (instance, bool) {
	r := attributeReader{attributes: attributes}
	parsed := instance{
		id: id, cluster: r.text(attributeCluster), set: r.text(attributeSet),
		endpoint: endpoint{
			address:  cmp.Or(attributes[attributeIPv4], attributes[attributeIPv6]),
			hostname: attributes[attributeHostname], node: attributes[attributeNode], ready: r.flag(attributeReady),
		},
		family:           discoveryv1.AddressTypeIPv4,
		port:             r.port(attributePortName, attributeProtocol, attributePort),
		servicePort:      servicePort{r.port(attributeServicePortName, attributeServiceProtocol, attributeServicePort), r.text(attributeTargetPort)},
		importType:       mcs.ServiceImportType(r.text(attributeType)),
		exportedAtMillis: int64(r.number(attributeExportedAtMillis, 63)),
	}
	address, err := netip.ParseAddr(parsed.address)
	if address.Is6() {
		parsed.family = discoveryv1.AddressTypeIPv6
	}
	knownType := parsed.importType == mcs.ClusterSetIP || parsed.importType == mcs.Headless
	return parsed, err == nil && knownType && parsed.cluster != "" && !r.failed
}

type attributeReader struct {
	attributes map[string]string
	failed     bool
}

func (r *attributeReader) text(key string) string {
	value, ok := r.attributes[key]
	r.failed = r.failed || !ok
	return value
}

func (r *attributeReader) flag(key string) bool {
	value, err := strconv.ParseBool(r.attributes[key])
	r.failed = r.failed || err != nil
	return value
}

func (r *attributeReader) number(key string, bits int) uint64 {
	value, err := strconv.ParseUint(r.attributes[key], 10, bits)
	r.failed = r.failed || err != nil
	return value
}

func (r *attributeReader) port(nameKey, protocolKey, numberKey string) port {
	return port{name: r.text(nameKey), protocol: corev1.Protocol(r.text(protocolKey)), number: int32(r.number(numberKey, 16))}
}
