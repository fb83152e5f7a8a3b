package custom_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/custom"
)

// A Ticket is deleted when its time is up.
type Ticket struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Lasts             metav1.Duration `json:"lasts"`
}

func (t *Ticket) DeepCopyObject() runtime.Object {
	return &Ticket{t.TypeMeta, *t.DeepCopy(), t.Lasts}
}

func newExpirer(_ context.Context, env custom.Env) (reconcile.Reconciler, error) {
	expire := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var ticket Ticket
		if err := env.Client.Get(ctx, request.NamespacedName, &ticket); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if left := ticket.Lasts.Duration - env.Clock.Since(ticket.CreationTimestamp.Time); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
		fmt.Println(ticket.Name, "expires at", env.Clock.Now().Format("15:04"))
		return reconcile.Result{}, env.Client.Delete(ctx, &ticket)
	}
	return reconcile.Func(expire), nil
}

func ExampleReconciler() {
	options := sim.Options{Scheme: runtime.NewScheme(), Reconcilers: []custom.Reconciler{
		{Name: "expirer", New: newExpirer, Watches: []custom.Watch{custom.For(&Ticket{})}},
	}}
	options.Scheme.AddKnownTypes(schema.GroupVersion{Group: "example.com", Version: "v1"}, &Ticket{})
	scenario, err := scenarios.Load("testdata/tickets.yaml")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := sim.Run(context.Background(), scenario, options); err != nil {
		log.Fatal(err)
	}
	// Output: matinee expires at 03:00
}
