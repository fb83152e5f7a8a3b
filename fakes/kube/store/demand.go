package store

// Much of what Kubernetes writes is for readers that a run does not have, such as
// EndpointSlices. A controller may put those writes off until the first reader comes.

// Defer tells whether writes to this kind may be put off. If so, catchUp is called
// before the kind is first read from outside, and must make them all at once.
func (k *Kind) Defer(catchUp func()) (allowed bool) {
	if k.store.Lazy {
		k.catchUp = catchUp
	}
	return k.store.Lazy
}

// Demand brings the kind up to date, and keeps it so. It may write.
func (k *Kind) Demand() {
	if k.catchUp == nil {
		return
	}
	// A limit that the run has kept so far must not leave the work half done.
	catchUp, limits := k.catchUp, k.store.Limits
	k.catchUp, k.store.Limits = nil, Limits{}
	catchUp()
	k.store.Limits = limits
}

// Demand is Kind.Demand for every kind.
func (s *Store) Demand() {
	for _, kind := range s.Kinds() {
		kind.Demand()
	}
}
