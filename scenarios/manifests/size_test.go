package manifests_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.text[e.at], (e.at+1)%len(e.text)
	}
	return len(p), nil
}

func smallReader() *manifests.Reader {
	limits := scenarios.Default[scenarios.Limits]()
	limits.FileBytes, limits.DocumentBytes = 2<<20, 128<<10
	return manifests.NewReader(apiserver.NewScheme(), *limits)
}

func TestEndlessInputIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ start, repeated, want string }{
		"zeros":            {"", "\x00", "^in:1: .*128Ki.*limits.documentBytes"},
		"lines of text":    {yamlPod + "---\n", "y\n", "^in:4: .*limits.documentBytes"},
		"YAML list":        {"apiVersion: v1\nitems:\n", "- a\n", "^in:1: .*2Mi.*limits.fileBytes.*JSON"},
		"JSON text":        {podA + "\n" + `{"a": "`, "x", "^in:2: .*limits.documentBytes"},
		"JSON space":       {podA, " ", "limits.documentBytes"},
		"JSON members":     {"{", `"a": 1,`, "limits.documentBytes"},
		"items of no kind": {`{"items": [`, "{},", "limits.fileBytes"},
		"JSON log":         {"", `{"level": "info"}` + "\n", "10000 documents in a row"},
		"empty documents":  {"", "---\n", "10000 documents in a row"},
	} {
		err := smallReader().Read("in", io.MultiReader(strings.NewReader(c.start), &endless{text: c.repeated}))
		require.Error(t, err, name)
		assert.Regexp(t, c.want, err.Error(), name)
	}
}

func TestWhatIsReadInPiecesMayBeOfAnySize(t *testing.T) {
	const objects = 30
	object := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "` + strings.Repeat("x", 100<<10) + `"}}`
	for name, text := range map[string]string{
		"JSON list":      `{"items": [` + strings.Repeat(object+",", objects-1) + object + `], "kind": "List"}`,
		"JSON lines":     strings.Repeat(object+"\n", objects),
		"YAML documents": strings.Repeat("---\n"+object+"\n", objects),
	} {
		r := smallReader()
		require.NoError(t, r.Read("in", strings.NewReader(text)), name)
		assert.Len(t, r.Items, objects, name)
	}
}
