package custom_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/cmd/simulate/cli"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/simtest"
)

func TestCommandLine(t *testing.T) {
	options := sim.Options{Plugins: []custom.Plugin{{Name: "licences", New: newLicences}}}
	args := []string{"run", "testdata/licences.yaml", "--set", "controllers.custom.licences.perNode=3"}
	var out strings.Builder
	code := cli.Execute(context.Background(), options, args, nil, &out, &out)
	if code != 0 || !strings.Contains(out.String(), "3 node(s) had no licence left") {
		t.Fatalf("exit code %d:\n%s", code, &out)
	}
}

func TestSimtest(t *testing.T) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Ticket{})
	result := simtest.Run(t, "testdata/tickets.yaml", simtest.WithScheme(scheme), simtest.WithReconciler("expirer", newExpirer, simtest.For(&Ticket{})))
	objects, err := result.Objects("")
	if err != nil {
		t.Fatal(err)
	}
	var left []string
	for _, obj := range objects {
		if ticket, ok := obj.(*Ticket); ok {
			left = append(left, ticket.Name)
		}
	}
	if len(left) != 1 || left[0] != "season" {
		t.Fatalf("tickets left: %v", left)
	}
}
