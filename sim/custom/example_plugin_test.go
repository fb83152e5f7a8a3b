package custom_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
)

// newLicences lets a node run only so many pods.
func newLicences(_ context.Context, env custom.PluginEnv) (scheduler.Plugin, error) {
	settings := struct {
		PerNode int `json:"perNode"`
	}{PerNode: 1}
	err := env.Settings(&settings)
	return scheduler.Plugin{Filter: func(_ *corev1.Pod, node scheduler.Node) string {
		free := settings.PerNode
		for range node.Pods() {
			free--
		}
		if free <= 0 {
			return "node(s) had no licence left"
		}
		return ""
	}}, err
}

func ExamplePlugin() {
	// Ten pods, three nodes, and controllers.custom.licences.perNode: 2.
	scenario, err := scenarios.Load("testdata/licences.yaml")
	if err != nil {
		log.Fatal(err)
	}
	options := sim.Options{Plugins: []custom.Plugin{{Name: "licences", New: newLicences}}}
	result, err := sim.Run(context.Background(), scenario, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("pending:", result.Report.Summary.Get("pods", "pending"))
	// Output: pending: 4
}
