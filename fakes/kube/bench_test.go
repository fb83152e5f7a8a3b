package kube_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// BenchmarkPodLife times the built-in parts and the store, with the cheapest of schedulers.
func BenchmarkPodLife(b *testing.B) {
	for _, size := range []struct{ deployments, replicas int }{{50, 100}, {1500, 100}, {15000, 10}, {1, 50000}} {
		b.Run(fmt.Sprint(size.deployments, "x", size.replicas), func(b *testing.B) {
			pods := size.deployments * size.replicas
			for b.Loop() {
				r := newBareRig(b, pods/30)
				bindInTurn(r)
				r.run(0)
				var all []*appsv1.Deployment
				model := read[appsv1.Deployment](r, workload("web", fmt.Sprint("replicas: ", size.replicas)))
				for i := range size.deployments {
					d := model.DeepCopy()
					d.Name = fmt.Sprint("web", i)
					require.NoError(b, r.API.Create(d))
					all = append(all, d)
				}
				r.run(time.Minute)
				require.Equal(b, pods, r.pods.Len())
				b.StopTimer()
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc)/float64(pods), "heapB/pod")
				b.StartTimer()
				for _, d := range all {
					r.delete(d)
				}
				r.run(time.Minute)
				require.Zero(b, r.pods.Len())
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*pods), "µs/pod")
		})
	}
}

func bindInTurn(r *rig) {
	nodes, next := r.nodes.List(), 0
	r.pods.Watch(context.Background(), func(old, current store.Object) {
		if pod, _ := current.(*corev1.Pod); old == nil {
			next++
			require.NoError(r.t, r.API.Bind(pod, nodes[next%len(nodes)].Name))
		}
	})
}
