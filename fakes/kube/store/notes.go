package store

// Notes keeps what one observer knows of each object of a kind, for as long as the
// object is stored. It stands for a map by UID, whose look-ups would be a large
// part of every write: the notes on the object being written are at hand.
type Notes[T any] struct {
	kind *Kind
	at   int
}

// written is the object that observers are being told of. It may have left its table.
type written struct {
	row *row
	old Object
}

// NewNotes returns notes on none of a kind's objects.
func NewNotes[T any](k *Kind) Notes[T] {
	k.noteTakers++
	return Notes[T]{k, k.noteTakers - 1}
}

// Get returns the note on any version of an object, or nil.
func (n Notes[T]) Get(obj Object) *T {
	r := n.kind.rowOf(obj)
	if r == nil || n.at >= len(r.notes) {
		return nil
	}
	note, _ := r.notes[n.at].(*T)
	return note
}

// Set replaces the note on an object, unless that is gone.
func (n Notes[T]) Set(obj Object, note *T) {
	r := n.kind.rowOf(obj)
	if r == nil {
		return
	}
	if n.at >= len(r.notes) {
		r.notes = append(r.notes, make([]any, n.kind.noteTakers-len(r.notes))...)
	}
	r.notes[n.at] = note
}

func (k *Kind) rowOf(obj Object) *row {
	w := &k.written
	if w.row != nil && (obj == w.old || obj == w.row.object) {
		return w.row
	}
	key, uid := KeyOf(obj), obj.GetUID()
	if w.old != nil && w.row.key == key && w.old.GetUID() == uid {
		return w.row
	}
	if r := k.find(key); r != nil && r.object.GetUID() == uid {
		return r
	}
	return nil
}
