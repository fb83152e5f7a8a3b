//go:build conformance

package controllers

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/podkind"
)

const diskDriver = "disk.example.com"

// What happens to a lost node once its pod has been deleted by force.
var lostNodeFates = map[string]func(*stage){
	"left":    func(*stage) {},
	"deleted": remove("Node/PLAY-0", metav1.DeletePropagationBackground),
	"tainted": patch("Node/PLAY-0", "taints: [{key: "+corev1.TaintNodeOutOfService+", effect: NoExecute}]"),
}

func TestDisksLeaveLostNodesAsInKubernetes(t *testing.T) {
	api, setPower := startReal(t)
	var running sync.WaitGroup
	for name, fate := range lostNodeFates {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				simulated, k := simulatedStage(t, name)
				want := simulated.moveDisk(fate, func(d time.Duration) { require.NoError(t, k.RunFor(d)) }, simulated.secondPodRuns) - podStart
				s := &stage{t: t, name: name, client: api, setPower: setPower}
				got := s.moveDisk(fate, s.attachFor, s.secondNodeIsAskedToAttach)
				t.Logf("the disk moved after %v, and after %v in the simulation", got, want)
				assert.InDelta(t, want.Seconds(), got.Seconds(), late.Seconds())
			})
		})
	}
	running.Wait()
}

func podWithDisk(name, node string) func(*stage) {
	return create("Pod/"+name, "spec: {nodeName: "+node+", containers: [{name: main, image: v1, volumeMounts: [{name: data, mountPath: /data}]}],"+
		"volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}")
}

// moveDisk is how long a pod on the second node waits for the disk of one on the first, which is lost.
func (s *stage) moveDisk(fate func(*stage), pass func(time.Duration), moved func() bool) (waited time.Duration) {
	const disk, step = `accessModes: [ReadWriteOnce], storageClassName: ""`, 2 * time.Second
	s.build(2)
	create("PersistentVolume/PLAY", "spec: {"+disk+", capacity: {storage: 1Gi}, csi: {driver: "+diskDriver+", volumeHandle: PLAY}}")(s)
	create("PersistentVolumeClaim/data", "spec: {"+disk+", volumeName: PLAY, resources: {requests: {storage: 1Gi}}}")(s)
	pass(10 * time.Second)
	podWithDisk("first", "PLAY-0")(s)
	pass(10 * time.Second)
	mounted := `{"status": {"volumesInUse": ["kubernetes.io/csi/` + diskDriver + "^" + s.name + `"]}}`
	require.NoError(s.t, s.client.Status().Patch(s.t.Context(), s.object("Node/PLAY-0", "{}"), client.RawPatch(types.MergePatchType, []byte(mounted))))
	powerFirstNode(false)(s)
	pass(2 * monitorGrace)
	require.NoError(s.t, s.client.Delete(s.t.Context(), s.object("Pod/first", "{}"), client.GracePeriodSeconds(0)))
	all(podWithDisk("second", "PLAY-1"), fate)(s)
	for ; !moved() && waited < 10*time.Minute; waited += step {
		pass(step)
	}
	return waited
}

func (s *stage) secondPodRuns() bool {
	var pod corev1.Pod
	require.NoError(s.t, s.client.Get(s.t.Context(), client.ObjectKey{Namespace: s.name, Name: "second"}, &pod))
	return podkind.Ready(&pod)
}

func (s *stage) attachments() []storagev1.VolumeAttachment {
	var list storagev1.VolumeAttachmentList
	require.NoError(s.t, s.client.List(s.t.Context(), &list))
	return slices.DeleteFunc(list.Items, func(a storagev1.VolumeAttachment) bool { return *a.Spec.Source.PersistentVolumeName != s.name })
}

func (s *stage) secondNodeIsAskedToAttach() bool {
	return slices.ContainsFunc(s.attachments(), func(a storagev1.VolumeAttachment) bool { return a.Spec.NodeName == s.name+"-1" })
}

// attachFor stands in for the driver while the time passes.
func (s *stage) attachFor(d time.Duration) {
	done := time.After(d)
	for {
		for _, attachment := range s.attachments() {
			if !attachment.Status.Attached {
				attachment.Status.Attached = true
				require.NoError(s.t, s.client.Status().Update(s.t.Context(), &attachment))
			}
		}
		select {
		case <-done:
			return
		case <-time.After(glance):
		}
	}
}
