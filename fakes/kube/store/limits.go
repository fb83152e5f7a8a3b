package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits end a run that has got out of hand.
type Limits struct {
	Objects int
	// WritesPerSecond bounds the writes that processes make to one object in one
	// virtual second. Fake Kubernetes' own writes are not counted: it updates a
	// large workload's status once for each pod.
	WritesPerSecond int
}

// LimitError says that a run went past one of its Limits.
type LimitError struct {
	// Writer is the process that made the last write, if one did.
	Writer  string
	message string
}

func (e *LimitError) Error() string { return e.message }

func (s *Store) overrun(format string, args ...any) error {
	err := &LimitError{Writer: s.kernel.Running(), message: fmt.Sprintf(format, args...)}
	s.kernel.Fail(err)
	return err
}

func (s *Store) countObject() error {
	if s.Limits.Objects > 0 && s.objects >= s.Limits.Objects {
		return s.overrun("more than %d live objects; raise limits.objects if that is meant", s.Limits.Objects)
	}
	s.objects++
	return nil
}

type writeCount struct {
	second, count int32
	// writers is kept only near the limit.
	writers *[]string
}

func (k *Kind) countWrite(r *row) error {
	limit, writer := k.store.Limits.WritesPerSecond, k.store.kernel.Running()
	if second := int32(k.store.kernel.Elapsed() / time.Second); second != r.writes.second {
		r.writes = writeCount{second: second}
	}
	if writer != "" {
		r.writes.count++
	}
	if limit == 0 || int(r.writes.count) <= limit/2 {
		return nil
	}
	writers := cmp.Or(r.writes.writers, new([]string))
	if writer = cmp.Or(writer, "Kubernetes' own controllers"); !slices.Contains(*writers, writer) {
		*writers, r.writes.writers = append(*writers, writer), writers
	}
	if int(r.writes.count) <= limit {
		return nil
	}
	return k.store.overrun("%s %s was written more than %d times in one second by %s; stop the loop, or raise limits.writesPerSecond",
		k.GVK.Kind, strings.TrimPrefix(r.key.String(), "/"), limit, strings.Join(slices.Sorted(slices.Values(*writers)), " and "))
}
