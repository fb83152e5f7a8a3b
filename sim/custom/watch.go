package custom

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// Watch turns the events of one kind into requests to reconcile. For, Owns and
// Watches make one, as the methods of controller-runtime's builder do.
type Watch struct {
	// Object is an example of the kind: typed, unstructured or metadata only.
	Object     client.Object
	Predicates []predicate.Predicate
	// Handler is nil for For and Owns.
	Handler handler.EventHandler
	// Owned tells Owns from For.
	Owned bool
}

// For reconciles each object of the reconciler's own kind when it changes.
func For(obj client.Object, predicates ...predicate.Predicate) Watch {
	return Watch{Object: obj, Predicates: predicates}
}

// Owns reconciles an object's controlling owner, if that is of the kind given to For.
func Owns(obj client.Object, predicates ...predicate.Predicate) Watch {
	return Watch{Object: obj, Predicates: predicates, Owned: true}
}

// Watches reconciles what a handler asks for, such as handler.EnqueueRequestsFromMapFunc.
func Watches(obj client.Object, events handler.EventHandler, predicates ...predicate.Predicate) Watch {
	return Watch{Object: obj, Predicates: predicates, Handler: events}
}
