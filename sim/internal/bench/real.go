package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/internal/realkube"
)

// realCPU is what etcd, kube-apiserver and kube-scheduler spend on taking the nodes
// and binding the pods. Their start-up and the client's CPU are not counted, and
// the scheduler has its defaults, so it scores only a part of the nodes.
func realCPU(mix podMix) (spent time.Duration, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	cluster, err := realkube.Start(ctx, realkube.Options{Scheduler: &realkube.Scheduler{}})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	idle, err := cluster.CPU()
	if err != nil {
		return 0, err
	}
	for _, objects := range [][]client.Object{nodeObjects(), mix.podObjects(benchPods)} {
		const clients = 16
		if err := batch.Parallel(ctx, clients, len(objects), func(ctx context.Context, i int) error {
			return cluster.Client.Create(ctx, objects[i])
		}); err != nil {
			return 0, err
		}
	}
	if err := awaitBindings(ctx, cluster); err != nil {
		return 0, fmt.Errorf("waiting for the real scheduler: %w", err)
	}
	busy, err := cluster.CPU()
	return busy - idle, err
}

// awaitBindings asks for one pod, and seldom, so that asking costs little.
func awaitBindings(ctx context.Context, cluster *realkube.Cluster) error {
	return wait.PollUntilContextCancel(ctx, 2*time.Second, false, func(ctx context.Context) (bool, error) {
		unbound, err := cluster.Clientset.CoreV1().Pods(corev1.NamespaceDefault).List(ctx,
			metav1.ListOptions{FieldSelector: "spec.nodeName=", Limit: 1})
		return err == nil && len(unbound.Items) == 0, err
	})
}
