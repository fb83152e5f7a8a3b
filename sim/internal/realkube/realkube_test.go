//go:build conformance

package realkube_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/sim/internal/realkube"
)

func TestComponentsWorkTogether(t *testing.T) {
	c := realkube.ForTest(t, realkube.Options{
		Scheduler:         &realkube.Scheduler{Config: "percentageOfNodesToScore: 100", Flags: []string{"-v=2"}},
		ControllerManager: &realkube.ControllerManager{Flags: []string{"--controllers=replicaset"}},
	})
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "only"}}
	node.Status.Capacity = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}
	require.NoError(t, c.Client.Create(t.Context(), node))
	labels := map[string]string{"app": "web"}
	require.NoError(t, c.Client.Create(t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
		}},
	}))

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		log, err := c.Scheduler.Log()
		require.NoError(t, err)
		assert.Contains(t, log, "Successfully bound pod to node")
	}, time.Minute, 100*time.Millisecond)

	running, err := c.CPU()
	require.NoError(t, err)
	assert.Positive(t, running)
	require.NoError(t, c.Stop())
	ended, err := c.CPU()
	require.NoError(t, err)
	assert.GreaterOrEqual(t, ended, running)
}
