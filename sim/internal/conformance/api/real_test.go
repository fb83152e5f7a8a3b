//go:build conformance

package api

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/sim/internal/realkube"
)

func TestRealAPIServer(t *testing.T) {
	cluster := realkube.ForTest(t, realkube.Options{Scheme: newScheme()})
	t.Run("client", func(t *testing.T) {
		runAll(t, cluster.Client, behaviours)
		runAll(t, cluster.Client, clientBehaviours)
	})
	t.Run("clientset", func(t *testing.T) { runAll(t, throughClientset(cluster.Clientset), behaviours) })
	t.Run("defaulting", func(t *testing.T) { compareDefaulting(newSession(t, cluster.Client), newFake(t).Client()) })
}

// compareDefaulting creates each object of a file on both sides, and compares all that comes back.
func compareDefaulting(s *session, fake client.Client) {
	s.NoError(fake.Create(s.ctx, object[corev1.Namespace](s, s.ns)))
	text, err := os.ReadFile("testdata/defaulting.yaml")
	s.NoError(err)
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		var theirs unstructured.Unstructured
		s.NoError(yaml.Unmarshal([]byte(document), &theirs))
		theirs.SetNamespace(s.ns)
		ours := theirs.DeepCopy()
		s.t.Run(theirs.GetKind()+" "+theirs.GetName(), func(t *testing.T) {
			require.NoError(t, s.api.Create(s.ctx, &theirs))
			require.NoError(t, fake.Create(s.ctx, ours))
			assert.Equal(t, withoutIdentity(t, &theirs), withoutIdentity(t, ours))
		})
	}
}

// assigned matches UIDs, times, cluster IPs and node ports.
var assigned = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:]+Z|10\.\d+\.\d+\.\d+|nodePort: \d+`)

func withoutIdentity(t *testing.T, obj *unstructured.Unstructured) string {
	obj.SetResourceVersion("")
	obj.SetManagedFields(nil)
	// These belong to controllers that protect storage and count rollouts, which the fakes do without.
	obj.SetFinalizers(nil)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations")
	text, err := yaml.Marshal(obj)
	require.NoError(t, err)
	return assigned.ReplaceAllString(string(text), "ASSIGNED")
}
