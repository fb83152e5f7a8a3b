package store

import "reflect"

// Table is a Kind seen through its Go type.
type Table[P Object] struct {
	*Kind
	shallowCopy func(P) P
}

// Of returns the table of a type that the scheme knows: Of[corev1.Pod](s).
func Of[T any, P interface {
	*T
	Object
}](s *Store) Table[P] {
	gvk, known := s.byType[reflect.TypeFor[P]()]
	if !known {
		var err error
		if gvk, err = s.GVK(P(new(T))); err != nil {
			panic(err)
		}
	}
	return Table[P]{Kind: s.Kind(gvk), shallowCopy: func(obj P) P {
		copied := *obj
		return &copied
	}}
}

// Get returns the object, or nil.
func (t Table[P]) Get(namespace, name string) P {
	obj, _ := t.Kind.Get(Key{Namespace: namespace, Name: name}).(P)
	return obj
}

// List returns every object, by key.
func (t Table[P]) List() []P { return Typed[P](t.Kind.List()) }

// Edit stores a shallow copy of the latest version of obj, as changed by change,
// and returns it; or nil if obj is gone. The copy shares its maps, slices and
// pointers with the original: change must replace them, never write into them.
func (t Table[P]) Edit(obj P, change func(P)) P {
	var none P
	latest, ok := t.Kind.Get(KeyOf(obj)).(P)
	if !ok || latest.GetUID() != obj.GetUID() {
		return none
	}
	edited := t.shallowCopy(latest)
	change(edited)
	if t.Update(edited) != nil {
		return none
	}
	return edited
}

// Observe is Kind.Observe, typed.
func (t Table[P]) Observe(see func(old, current P)) {
	t.Kind.Observe(func(old, current Object) {
		typedOld, _ := old.(P)
		typedCurrent, _ := current.(P)
		see(typedOld, typedCurrent)
	})
}

// Typed converts the objects of one table, as an Index lists them.
func Typed[P Object](objects []Object) []P {
	typed := make([]P, len(objects))
	for i, obj := range objects {
		typed[i], _ = obj.(P)
	}
	return typed
}
