package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func init() { benchmarks["load"] = benchLoad }

// benchLoad compares all that simulate does before a run with decoding the same
// dump into its Go types and doing nothing else.
func benchLoad(b *bench) error {
	const nodes, pods = 5000, 150_000
	if err := writeDump(filepath.Join(b.dir, "nodes.json"), nodes, dumpedNode, func(i int) []any { return []any{i, i % 3} }); err != nil {
		return err
	}
	podsPath := filepath.Join(b.dir, "pods.json")
	if err := writeDump(podsPath, pods, dumpedPod, func(i int) []any {
		return []any{i, i / 30, i / 3000, i % nodes, 50 + i/30%100, fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255)}
	}); err != nil {
		return err
	}
	scenario, err := b.write("load.yaml", "duration: 1m\nmanifests: [nodes.json, pods.json]\n")
	if err != nil {
		return err
	}
	ours, err := b.simulate("validate", scenario)
	if err != nil {
		return err
	}
	whole, _, err := b.scenario("load-run", fmt.Sprintf("duration: 10m\nmanifests: [nodes.json, pods.json]\n"+
		"expect: [{that: pods.running == %d && pods.created == initial.pods.created}]\n", pods))
	if err != nil {
		return err
	}
	// This comes last because a child's peak memory starts from its parent's.
	bare, err := inProcess(func() error {
		text, err := os.ReadFile(podsPath)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &corev1.PodList{})
	})
	if err != nil {
		return err
	}
	b.atMost("loading 150,000 pods / a bare typed decode", ours.cpu, bare, 2)
	b.within("peak memory of loading", ours.megabytes(), 2000)
	b.atMost("loading them and running for 10m / a bare typed decode", whole.cpu, bare, 2)
	b.within("peak memory of that run", whole.megabytes(), 2000)
	return nil
}

// writeDump lays a List out as kubectl get -o json does.
func writeDump(path string, items int, item string, values func(i int) []any) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(strings.TrimSpace(item)), "        ", "    "); err != nil {
		return err
	}
	out, format := bufio.NewWriter(file), "\n        "+indented.String()
	fmt.Fprint(out, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [")
	for i := range items {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprintf(out, format, values(i)...)
	}
	fmt.Fprint(out, "\n    ],\n    \"kind\": \"List\"\n}\n")
	return out.Flush()
}

const dumpedNode = `{"apiVersion": "v1", "kind": "Node",
"metadata": {"name": "node-%[1]d", "uid": "node-%[1]d", "creationTimestamp": "2025-03-01T00:00:00Z",
  "labels": {"kubernetes.io/hostname": "node-%[1]d", "topology.kubernetes.io/zone": "zone-%[2]d"}},
"status": {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}}`

const dumpedPod = `{"apiVersion": "v1", "kind": "Pod",
"metadata": {"name": "app-%[2]d-6d4cf56db6-%[1]d", "generateName": "app-%[2]d-6d4cf56db6-", "namespace": "team-%[3]d",
  "uid": "0a1b2c3d-0000-4000-8000-%012[1]d", "resourceVersion": "%[1]d", "creationTimestamp": "2025-03-02T10:00:00Z",
  "labels": {"app": "app-%[2]d", "pod-template-hash": "6d4cf56db6"}, "annotations": {"prometheus.io/scrape": "true"},
  "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app-%[2]d-6d4cf56db6", "uid": "set-%[2]d", "controller": true, "blockOwnerDeletion": true}]},
"spec": {"nodeName": "node-%[4]d", "dnsPolicy": "ClusterFirst", "enableServiceLinks": true, "preemptionPolicy": "PreemptLowerPriority", "priority": 0,
  "restartPolicy": "Always", "schedulerName": "default-scheduler", "securityContext": {}, "serviceAccountName": "default", "terminationGracePeriodSeconds": 30,
  "containers": [{"name": "app", "image": "example.com/app-%[2]d:1.2.3", "imagePullPolicy": "IfNotPresent",
    "env": [{"name": "PORT", "value": "8080"}, {"name": "DATABASE", "value": "db-%[2]d:5432"}],
    "ports": [{"containerPort": 8080, "protocol": "TCP"}],
    "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1},
    "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "%[5]dm", "memory": "256Mi"}},
    "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access-%[1]d", "readOnly": true}]}],
  "tolerations": [{"effect": "NoExecute", "key": "node.kubernetes.io/not-ready", "operator": "Exists", "tolerationSeconds": 300},
    {"effect": "NoExecute", "key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 300}],
  "volumes": [{"name": "kube-api-access-%[1]d", "projected": {"defaultMode": 420, "sources": [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
    {"downwardAPI": {"items": [{"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"}]}}]}}]},
"status": {"phase": "Running", "qosClass": "Burstable", "startTime": "2025-03-02T10:00:00Z", "hostIP": "192.168.0.1", "podIP": "%[6]s", "podIPs": [{"ip": "%[6]s"}],
  "conditions": [{"type": "Initialized", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2025-03-02T10:00:00Z"},
    {"type": "Ready", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2025-03-02T10:00:05Z"},
    {"type": "ContainersReady", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2025-03-02T10:00:05Z"},
    {"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2025-03-02T10:00:00Z"}],
  "containerStatuses": [{"name": "app", "containerID": "containerd://%064[1]d", "image": "example.com/app-%[2]d:1.2.3",
    "imageID": "example.com/app-%[2]d@sha256:%064[2]d", "lastState": {}, "ready": true, "restartCount": 0, "started": true,
    "state": {"running": {"startedAt": "2025-03-02T10:00:03Z"}}}]}}`
