//go:build conformance

// Package job runs the Job that sweep --emit-job prints on a real control plane.
package job

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/sim/internal/realkube"
)

const scenario = `
duration: 30m
manifests: [app]
nodePools: [{name: main, machineType: n2-standard-2, zones: [us-central1-a, us-central1-b], count: 3}]
traces: {load: {file: load.csv}}
usage: [{workload: web, cpu: {trace: load}}]
events: [{at: 5m, failNodes: {count: 1}}]
expect: [{that: pods.pending == 0}]
`

const app = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web, env: [{name: TOKEN, value: hunter2}], resources: {requests: {cpu: 900m}}}]}
`

const shards = 3

func TestASweepAsAJobEqualsTheLocalOne(t *testing.T) {
	dir := t.TempDir()
	binary := filepath.Join(dir, "simulate")
	require.NoError(t, exec.Command("go", "build", "-o", binary, "../../../../cmd/simulate").Run())
	require.NoError(t, os.Mkdir(filepath.Join(dir, "app"), 0o755))
	for name, content := range map[string]string{"s.yaml": scenario, "app/web.yaml": app, "load.csv": "time,cores\n0,0.5\n600,1.5\n1800,1\n"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	simulate := func(args ...string) string {
		command := exec.Command(binary, args...)
		command.Dir, command.Stderr = dir, os.Stderr
		output, err := command.Output()
		require.NoError(t, err)
		return string(output)
	}
	sweep := []string{"sweep", "s.yaml", "--vary", "nodePools.main.count=3..5", "--seeds", "2"}
	manifest := simulate(append(sweep, "--emit-job", fmt.Sprint(shards))...)
	require.NotContains(t, manifest, "hunter2")

	cluster := realkube.ForTest(t, realkube.Options{Scheduler: &realkube.Scheduler{}, ControllerManager: &realkube.ControllerManager{}})
	machine := &machine{t: t, binary: binary, api: cluster.Client}
	cluster.StartKubelet(t.Context(), realkube.KubeletOptions{Run: machine.run})
	job := create(t, cluster.Client, manifest)
	require.Eventually(t, func() bool {
		return cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(job), job) == nil && job.Status.CompletionTime != nil
	}, 5*time.Minute, time.Second)
	assert.Equal(t, int32(shards), job.Status.Succeeded)
	assert.Equal(t, int32(1), job.Status.Failed)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "logs.json"), machine.logs.Bytes(), 0o644))
	assert.Equal(t, simulate(append(sweep, "-o", "json")...), simulate("merge", "logs.json", "-o", "json"))
}

func create(t *testing.T, api client.Client, manifest string) *batchv1.Job {
	room := corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("10")}
	require.NoError(t, api.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.NodeStatus{Capacity: room, Allocatable: room}}))
	job := &batchv1.Job{}
	for i, obj := range []client.Object{&corev1.ConfigMap{}, job} {
		require.NoError(t, yaml.UnmarshalStrict([]byte(strings.Split(manifest, "\n---\n")[i]), obj))
		obj.SetNamespace(corev1.NamespaceDefault)
		require.NoError(t, api.Create(t.Context(), obj))
	}
	return job
}

// machine runs a pod's command here. The first pod of index 1 is killed.
type machine struct {
	t      *testing.T
	binary string
	api    client.Client

	mutex  sync.Mutex
	killed bool
	logs   bytes.Buffer // of the pods that succeeded
}

func (m *machine) run(ctx context.Context, pod *corev1.Pod) int32 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	index, container := pod.Annotations[batchv1.JobCompletionIndexAnnotation], pod.Spec.Containers[0]
	if index == "1" && !m.killed {
		m.killed = true
		return 137
	}
	// The Job controller declares the one variable that the arguments use.
	expand := strings.NewReplacer("$$", "$", "$("+container.Env[0].Name+")", index)
	command := exec.CommandContext(ctx, m.binary)
	for _, arg := range container.Args {
		command.Args = append(command.Args, expand.Replace(arg))
	}
	command.Dir = filepath.Join(m.mount(ctx, pod), container.WorkingDir)
	log, err := command.CombinedOutput()
	if assert.NoError(m.t, err, "%s", log) {
		m.logs.Write(log)
	}
	return int32(command.ProcessState.ExitCode())
}

// mount lays out the pod's ConfigMap below a new root.
func (m *machine) mount(ctx context.Context, pod *corev1.Pod) (root string) {
	root = m.t.TempDir()
	for i, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		var config corev1.ConfigMap
		err := m.api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.ConfigMap.Name}, &config)
		dir := filepath.Join(root, pod.Spec.Containers[0].VolumeMounts[i].MountPath)
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
		for name, content := range config.Data {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
		assert.NoError(m.t, err)
	}
	return root
}
