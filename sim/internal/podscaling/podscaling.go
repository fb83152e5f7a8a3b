// Package podscaling runs a cluster's HorizontalPodAutoscalers, once it has any.
package podscaling

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/kube/hpa"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/usage"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Scaled is the entry of a workload whose replicas an autoscaler has set.
const Scaled record.Kind = "hpa.scaled"

type cluster struct {
	*world.Cluster
	ledger  *usage.Ledger
	started bool
	logs    map[store.Key]*log
	stuck   map[store.Key]bool
}

// log sums up what one autoscaler did.
type log struct {
	ups, downs               int
	least, most, last, limit int32
}

// Install waits for the first autoscaler of each cluster.
func Install(w *world.World, objects *intake.System, used *usage.System) {
	objects.Simulates(autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler").GroupKind())
	for _, wc := range w.Clusters {
		c := &cluster{Cluster: wc, ledger: used.Of(wc), logs: map[store.Key]*log{}, stuck: map[store.Key]bool{}}
		table := store.Of[hpa.Object](c.Store)
		for _, object := range table.List() {
			c.admit(object)
		}
		table.Watch(context.Background(), func(old, current store.Object) {
			if object, _ := current.(*hpa.Object); old == nil {
				c.admit(object)
			}
		})
		c.Section(c.section)
	}
}

func (c *cluster) admit(object *hpa.Object) {
	name := store.KeyOf(object).String()
	if kind := object.Spec.ScaleTargetRef.Kind; !slices.Contains(hpa.Scalable, kind) {
		c.World.Ignore("HorizontalPodAutoscaler of a "+kind, name)
		c.stuck[store.KeyOf(object)] = true
		return
	}
	for _, metric := range object.Spec.Metrics {
		if !hpa.Simulates(&metric) {
			c.World.Ignore("HorizontalPodAutoscaler metric of type "+string(metric.Type), name)
		} else if metric.ContainerResource != nil {
			c.World.Assume("a container uses the same share of its request as its pod", name)
		}
	}
	if len(c.Spec.Usage) == 0 {
		c.Warn("there are no usage rules, so HorizontalPodAutoscalers see every pod use all that it requests; add usage, such as [{pods: {}, cpu: 50%%}]")
	}
	if !c.started {
		c.started = true
		c.AddController(world.Controller{Name: "horizontalPodAutoscaler", Run: func(ctx context.Context, _ control.Env) error {
			return hpa.Run(ctx, c.API, hpa.Usage{Metrics: c.ledger.Metrics, Sampled: c.ledger.Sampled}, c)
		}})
	}
}

// Scaled implements hpa.Observer.
func (c *cluster) Scaled(object *hpa.Object, from, to int32, why string) {
	key := store.Key{Namespace: object.Namespace, Name: object.Spec.ScaleTargetRef.Name}
	l := c.logs[key]
	if l == nil {
		l = &log{least: from, most: from}
		c.logs[key] = l
	}
	if l.least, l.most, l.last, l.limit = min(l.least, to), max(l.most, to), to, object.Spec.MaxReplicas; to > from {
		l.ups++
	} else {
		l.downs++
	}
	c.Record(record.Entry{
		Kind: Scaled, Subject: record.Workload(key.String()), Workload: key.String(), Message: fmt.Sprintf("from %d to %d replicas: %s", from, to, why),
		Amounts: []record.Amount{{Name: "replicas", Value: int64(to)}},
	})
}

// Stuck implements hpa.Observer.
func (c *cluster) Stuck(object *hpa.Object, why string) {
	if key := store.KeyOf(object); !c.stuck[key] {
		c.stuck[key] = true
		c.Warn("HorizontalPodAutoscaler %v could not work: %s", key, why)
	}
}

func (c *cluster) section() record.Section {
	table := record.Table{Name: "pod-autoscaling", Title: "Workloads that were scaled", Columns: []string{
		"workload", "scaleUps", "scaleDowns", "fewestReplicas", "mostReplicas", "lastReplicas", "maxReplicas",
	}}
	changes, capped := 0, 0
	for _, key := range slices.SortedFunc(maps.Keys(c.logs), func(a, b store.Key) int {
		return cmp.Or(c.logs[b].ups+c.logs[b].downs-c.logs[a].ups-c.logs[a].downs, store.CompareKeys(a, b))
	}) {
		l := c.logs[key]
		table.Add(record.Text(key.String()), record.Int(l.ups), record.Int(l.downs), record.Int(l.least), record.Int(l.most), record.Int(l.last), record.Int(l.limit))
		if changes += l.ups + l.downs; l.most >= l.limit {
			capped++
		}
	}
	section := record.Section{Name: "podAutoscaling", Title: "Pod autoscaling", Tables: []record.Table{table}}
	if changes > 0 {
		section.Findings = []string{fmt.Sprintf("HorizontalPodAutoscalers scaled %s %s; %d reached maxReplicas.",
			record.Counted(len(c.logs), "workload"), record.Counted(changes, "time"), capped)}
	}
	return section
}
