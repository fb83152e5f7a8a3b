package apiserver_test

// What a client can see is tested against the real server in sim/internal/conformance/api.
// These tests cover what only the loader and the fakes use.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

func newServer() *apiserver.Server {
	return apiserver.New(store.New(kernel.New(time.Unix(1e9, 0)), draw.New(1), apiserver.NewScheme()))
}

func manifest(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var obj unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(text), &obj))
	return &obj
}

func deployment(t *testing.T, spec, podSpec string) *unstructured.Unstructured {
	return manifest(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {`+spec+` selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {`+podSpec+` containers: [{name: app, image: app, env: [{name: KEY, value: hunter2}]}]}}}}`)
}

func TestApplyRemovesWhatTheManifestDroppedButReplicas(t *testing.T) {
	s := newServer()
	deployments := store.Of[appsv1.Deployment](s.Store())
	require.NoError(t, s.Apply(deployment(t, "replicas: 3,", "nodeSelector: {pool: a},")))
	require.NoError(t, s.Apply(deployment(t, "replicas: 4, strategy: {type: Recreate},", "hostname: a,")))
	web := deployments.Get("default", "web")
	assert.Empty(t, web.Spec.Template.Spec.NodeSelector)
	assert.Equal(t, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}, web.Spec.Strategy)

	deployments.Edit(web, func(web *appsv1.Deployment) { web.Spec.MinReadySeconds = 7 })
	require.NoError(t, s.Apply(deployment(t, "", "")))
	web = deployments.Get("default", "web")
	assert.Empty(t, web.Spec.Template.Spec.Hostname)
	assert.Equal(t, appsv1.RollingUpdateDeploymentStrategyType, web.Spec.Strategy.Type)
	assert.EqualValues(t, 4, *web.Spec.Replicas)
	assert.EqualValues(t, 7, web.Spec.MinReadySeconds, "another writer set it")
}

func TestApplyingTheManifestOfADumpedObjectChangesNothing(t *testing.T) {
	s, dumped := newServer(), deployment(t, "replicas: 9,", "")
	dumped.SetAnnotations(map[string]string{"deployment.kubernetes.io/revision": "4"})
	restarted := map[string]string{"kubectl.kubernetes.io/restartedAt": "2024-01-01T00:00:00Z"}
	require.NoError(t, unstructured.SetNestedStringMap(dumped.Object, restarted, "spec", "template", "metadata", "annotations"))
	require.NoError(t, s.Restore(dumped))
	before := s.Store().Revision()
	require.NoError(t, s.Apply(deployment(t, "", "")))
	assert.Equal(t, before, s.Store().Revision())
}

func TestApplyingTwiceKeepsWhatTheServerAssigned(t *testing.T) {
	const podSpec = `{restartPolicy: Never, containers: [{name: app, image: app, resources: {limits: {cpu: 1}}}]}`
	for _, text := range []string{
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: u, port: 53, protocol: UDP}, {name: t, port: 53}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: ` + podSpec + `}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {tolerations: [{key: a, operator: Exists}], containers: [{name: a}]}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: a}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: b}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {resources: {requests: {storage: 1Gi}}}}`,
		`{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: ` + podSpec + `}}}`,
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}}, volumeClaimTemplates: [{metadata: {name: data}}]}}`,
		`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: default}, spec: {sizes: [1, 2.5]}}`,
	} {
		s := newServer()
		require.NoError(t, s.Apply(manifest(t, text)), text)
		require.NoError(t, s.Apply(manifest(t, text)), text)
		require.NoError(t, s.Apply(manifest(t, text)), text)
		assert.EqualValues(t, 1, s.Store().Revision(), text)
	}
}

func TestApplyTakesListsWithRepeatedKeysAsTheyAreWritten(t *testing.T) {
	s := newServer()
	withEnv := func(env string) *unstructured.Unstructured {
		return manifest(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: app, env: `+env+`}]}}}}`)
	}
	require.NoError(t, s.Apply(withEnv(`[{name: A, value: "1"}, {name: B}, {name: A, value: "2"}]`)))
	require.NoError(t, s.Apply(withEnv(`[{name: A, value: "1"}, {name: B}, {name: A, value: "3"}]`)))
	env := store.Of[appsv1.Deployment](s.Store()).Get("default", "web").Spec.Template.Spec.Containers[0].Env
	assert.Equal(t, []corev1.EnvVar{{Name: "A", Value: "1"}, {Name: "B"}, {Name: "A", Value: "3"}}, env)
}

func TestARefusalQuotesNoEnvironmentValue(t *testing.T) {
	s := newServer()
	job := func(value string) *unstructured.Unstructured {
		return manifest(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: a},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, env: [{name: KEY, value: `+value+`}]}]}}}}`)
	}
	require.NoError(t, s.Apply(job("hunter2")))
	err := s.Apply(job("hunter3"))
	require.ErrorContains(t, err, "spec.template: Invalid value: field is immutable")
	assert.NotContains(t, err.Error(), "hunter")
}

func TestRestoreKeepsIdentityAndStatus(t *testing.T) {
	s := newServer()
	require.NoError(t, s.Restore(manifest(t, `{apiVersion: v1, kind: Pod, status: {phase: Running},
  metadata: {name: a, uid: dumped, creationTimestamp: "2001-01-01T00:00:00Z"}, spec: {priorityClassName: missing}}`)))
	pod := store.Of[corev1.Pod](s.Store()).Get("default", "a")
	assert.EqualValues(t, "dumped", pod.UID)
	assert.Equal(t, time.January, pod.CreationTimestamp.UTC().Month())
	assert.Equal(t, corev1.PodRunning, pod.Status.Phase)
	assert.Empty(t, pod.Spec.Tolerations, "admission does not run again")
}

func TestOlderVersionsLandInTheSameTable(t *testing.T) {
	s := newServer()
	for _, text := range []string{
		`{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 55}}`,
		`{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 2}}`,
		`{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never}}}}}}`,
	} {
		require.NoError(t, s.Create(manifest(t, text)))
	}
	objects := s.Store()
	assert.EqualValues(t, 55, *store.Of[autoscalingv2.HorizontalPodAutoscaler](objects).Get("default", "a").Spec.Metrics[0].Resource.Target.AverageUtilization)
	assert.Equal(t, 2, store.Of[policyv1.PodDisruptionBudget](objects).Get("default", "a").Spec.MinAvailable.IntValue())
	assert.Equal(t, "@daily", store.Of[batchv1.CronJob](objects).Get("default", "a").Spec.Schedule)
}

func TestANamespaceGoesAfterAllThatItHolds(t *testing.T) {
	s := newServer()
	k, pods, namespaces := s.Store().Kernel(), store.Of[corev1.Pod](s.Store()), store.Of[corev1.Namespace](s.Store())
	require.NoError(t, s.EnsureNamespace("shop"))
	require.NoError(t, s.Create(manifest(t, `{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: a}, spec: {nodeName: n1}}`)))
	require.NoError(t, s.Create(manifest(t, `{apiVersion: v1, kind: Pod, metadata: {namespace: other, name: a}}`)))
	require.NoError(t, s.Delete(namespaces.Get("", "shop"), metav1.DeleteOptions{}))
	require.NoError(t, k.Drain())
	assert.NotNil(t, pods.Get("shop", "a").DeletionTimestamp)
	assert.Equal(t, 1, namespaces.Len())

	require.NoError(t, s.Delete(pods.Get("shop", "a"), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	require.NoError(t, k.Drain())
	assert.Zero(t, namespaces.Len())
	assert.Equal(t, 1, pods.Len())
}

func TestABudgetsNewSelectorCountsAtOnce(t *testing.T) {
	s := newServer()
	budget := func(app string) *unstructured.Unstructured {
		return manifest(t, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {selector: {matchLabels: {app: `+app+`}}}}`)
	}
	require.NoError(t, s.Restore(manifest(t, `{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {app: web}}, status: {phase: Running}}`)))
	pod := store.Of[corev1.Pod](s.Store()).Get("default", "a")
	require.NoError(t, s.Apply(budget("web")))
	require.ErrorContains(t, s.Evict(pod, metav1.DeleteOptions{}), "disruption budget")
	require.NoError(t, s.Apply(budget("db")))
	assert.NoError(t, s.Evict(pod, metav1.DeleteOptions{}))
}
