package whatif

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/sim/internal/printable"
)

// Job says how to spread a sweep over a Kubernetes cluster.
type Job struct {
	Shards int
	// Image has simulate on its PATH.
	Image string
	// Volume is a PersistentVolumeClaim for the inputs that a ConfigMap cannot hold.
	Volume string
}

// A pod's folders are below workDir.
const (
	workDir      = "/sweep"
	inputsDir    = "inputs"
	volumeDir    = "volume"
	scenarioName = "scenario.yaml"
)

// EmitJob returns a ConfigMap and an Indexed Job in YAML, and the inputs that must
// be copied to the volume. Each pod prints its shard's results.
func (p *Plan) EmitJob(job Job) (manifest []byte, onVolume []string, err error) {
	if job.Shards < 1 || job.Shards > p.Runs() {
		return nil, nil, fmt.Errorf("--emit-job must be from 1 to the %d runs of this sweep", p.Runs())
	}
	luggage, err := p.pack(job.Volume != "")
	if err != nil {
		return nil, nil, err
	}
	args := []string{"sweep", inputsDir + "/" + scenarioName, "--seeds", fmt.Sprint(p.Seeds), "--workers", "1", "-o", "json"}
	for _, vary := range p.Vary {
		args = append(args, "--vary", vary)
	}
	args = append(args, luggage.flags...)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "$", "$$") // or the kubelet would expand $(NAME)
	}
	args = append(args, "--shard", fmt.Sprintf("$(JOB_COMPLETION_INDEX)/%d", job.Shards))

	meta := metav1.ObjectMeta{Name: "fleetsim-" + luggage.hash(args), Labels: map[string]string{"app.kubernetes.io/name": "fleetsim"}}
	config, err := printable.YAML(luggage.configMap(meta))
	if err != nil {
		return nil, nil, err
	}
	indexed, err := printable.YAML(job.object(meta, args, len(luggage.onVolume) > 0))
	return fmt.Appendf(nil, "%s---\n%s", config, indexed), luggage.onVolume, err
}

func (job Job) object(meta metav1.ObjectMeta, args []string, usesVolume bool) *batchv1.Job {
	const nobody, retries, badInput, brokenInvariant = 65534, 3, 2, 3
	container := corev1.Container{
		Name: "sweep", Image: job.Image, Command: []string{"simulate"}, Args: args, WorkingDir: workDir,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("2Gi"),
		}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false)}
	mount := func(name, path string, source corev1.VolumeSource) {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: source.EmptyDir == nil})
	}
	mount("scratch", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	mount(inputsDir, workDir+"/"+inputsDir, corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: meta.Name}},
	})
	if usesVolume {
		mount(volumeDir, workDir+"/"+volumeDir, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: job.Volume, ReadOnly: true},
		})
	}
	pod.Containers = []corev1.Container{container}
	return &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, ObjectMeta: meta,
		Spec: batchv1.JobSpec{
			CompletionMode: new(batchv1.IndexedCompletion), Completions: new(int32(job.Shards)), Parallelism: new(int32(job.Shards)),
			BackoffLimitPerIndex: new(int32(retries)),
			// Runs repeat exactly, so these would only fail again.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action:      batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{badInput, brokenInvariant}},
			}}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
		},
	}
}
