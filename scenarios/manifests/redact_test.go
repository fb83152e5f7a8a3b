package manifests_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

const withSecrets = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {token: s3cret}}, data: {a: s3cret!}, stringData: {b: s3cret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {URL: s3cret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {motd: kept-1, app.ini: "db_password = s3cret", api-token: s3cret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: mounted}, data: {a: s3cret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: projected}, data: {a: s3cret}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: keystore}, binaryData: {a: s3cret00}}
- {apiVersion: v1, kind: Service, metadata: {name: s, annotations: {check: '{"user": "kept-5", "password": "a \" s3cret"}', example.com/api-key: s3cret}}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, parameters: {password: s3cret, type: kept-6}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {csi: {volumeAttributes: {accountKey: s3cret}}}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: w}
  webhooks: [{name: w, clientConfig: {url: "https://me:s3cret@example.com/kept-7"}}]
- apiVersion: pingcap.com/v1alpha1
  kind: TidbCluster
  metadata: {name: db}
  spec:
    tikv: {config: "secret-access-key = 's3cret'\nregion = 'kept-8'", additionalContainers: [{name: a, args: [s3cret]}]}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: c, annotations: {kubectl.kubernetes.io/last-applied-configuration: s3cret, team: kept-2}}
  spec:
    jobTemplate:
      spec:
        template:
          metadata: {annotations: {checksum/secret: s3cret}}
          spec:
            initContainers: [{name: i, env: [{name: A, value: s3cret}], envFrom: [{configMapRef: {name: vars}}]}]
- apiVersion: v1
  kind: Pod
  metadata: {name: p, managedFields: [{manager: s3cret}]}
  spec:
    ephemeralContainers: [{name: e, env: [{name: A, value: s3cret}]}]
    containers:
    - name: c
      command: [mysql, -ps3cret]
      args: [s3cret]
      livenessProbe: {httpGet: {path: "/health?token=s3cret", httpHeaders: [{name: X-Auth, value: s3cret}]}}
      readinessProbe: {exec: {command: [redis-cli, -a, s3cret]}}
      lifecycle: {preStop: {exec: {command: [s3cret]}}, postStart: {httpGet: {httpHeaders: [{name: A, value: s3cret}]}}}
    volumes:
    - {name: a, configMap: {name: mounted}}
    - {name: b, projected: {sources: [{configMap: {name: projected}}]}}
    - {name: c, csi: {volumeAttributes: {password: s3cret}}}
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: r}
  data: {spec: {template: {spec: {containers: [{name: c, image: kept-3, env: [{name: A, value: s3cret}]}]}}}}
- apiVersion: example.com/v1
  kind: App
  metadata: {name: a, labels: {env: kept-4}, annotations: {kubectl.kubernetes.io/last-applied-configuration: s3cret}}
  spec:
    tikv: {env: [{name: A, value: s3cret}], extraEnv: {B: s3cret}, environment: [C=s3cret], envVars: {D: {value: s3cret}}}
    resources: [{kind: Secret, data: {a: s3cret}}, {kind: ConfigMap, binaryData: {a: s3cret}}]
    template: {command: [a, s3cret], probe: {httpHeaders: [{name: A, value: s3cret}]}, extraArgs: [{name: a, value: s3cret}], script: s3cret}
    auth: {adminPassword: s3cret, existingSecret: kept-9, sources: ["root:s3cret@tcp(db:4000)/app"], params: [{name: token, value: s3cret}]}
    values: "password: |\n  s3cret\n  s3cret\n"
    tls: "-----BEGIN RSA PRIVATE KEY-----\ns3cret\n"
    image: kept-10:v1@sha256:0123456789abcdef
`

func redacted(t *testing.T, text string) string {
	t.Helper()
	var objects []client.Object
	for _, item := range read(t, text).Items {
		objects = append(objects, item.Object)
	}
	out, err := json.Marshal(slices.Collect(manifests.Redacted(objects)))
	require.NoError(t, err)
	return string(out)
}

func TestRedactedOutputDoesNotDependOnSecrets(t *testing.T) {
	out := redacted(t, withSecrets)
	assert.Equal(t, out, redacted(t, strings.ReplaceAll(withSecrets, "s3cret", "geheim")))
	assert.Equal(t, 10, strings.Count(out, "kept-"))
	assert.Contains(t, out, "kept-10:v1@sha256:0123456789abcdef", "an image is no URL with a password")
	assert.Equal(t, out, redacted(t, out), "it loads again as it is")
}

func TestTokensTellValuesApart(t *testing.T) {
	token := func(r *manifests.Redactor, name, value string) string {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{Name: name, Value: value}}}}}}
		r.Redact(pod)
		return pod.Spec.Containers[0].Env[0].Value
	}
	var base manifests.Redactor
	assert.Equal(t, "redacted-1", token(&base, "A", "x"))
	assert.Equal(t, "redacted-1", token(&base, "B", "y"))
	assert.Equal(t, "redacted-5", token(&base, "C", "redacted-5"))
	for _, value := range []string{"y", "z"} {
		fork := base.Fork()
		assert.Equal(t, "redacted-1", token(fork, "A", "x"))
		assert.Equal(t, "redacted-2", token(fork, "A", value))
		assert.Equal(t, "redacted-6", token(fork, "C", value))
	}
}

// A snapshot loads as it was taken only if a second redaction changes nothing.
func FuzzRedactingTwice(f *testing.F) {
	f.Add(`{"password": "a", "url": "mysql://me:b@db:4000/x"}`)
	f.Add("token: |\n  a\napi_key='b'\n-----BEGIN PRIVATE KEY-----\nc")
	f.Fuzz(func(t *testing.T, text string) {
		content := map[string]any{"config": text}
		new(manifests.Redactor).RedactContent(content)
		once := content["config"]
		new(manifests.Redactor).RedactContent(content)
		assert.Equal(t, once, content["config"])
	})
}
