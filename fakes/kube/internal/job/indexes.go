package job

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

const indexKey = batchv1.JobCompletionIndexAnnotation

// indexes is the progress of an Indexed Job.
type indexes struct {
	completed, failed ranges
	running           map[int32]bool
	attempts          map[int32]*attempts
	// unused is the lowest index never handed out, and returned those below it that are free again.
	unused   int32
	returned []int32
}

type attempts struct {
	streak
	counted int32
}

func (x *indexes) read(job *batchv1.Job) {
	if isIndexed(job) {
		x.completed, x.failed = parseRanges(job.Status.CompletedIndexes), parseRanges(ptr.Deref(job.Status.FailedIndexes, ""))
		x.running = map[int32]bool{}
	}
}

func indexOf(pod *corev1.Pod) (int32, bool) {
	text, ok := pod.Annotations[indexKey]
	if !ok {
		return 0, false
	}
	index, err := strconv.ParseInt(text, 10, 32)
	return int32(index), err == nil
}

func (x *indexes) occupy(pod *corev1.Pod) {
	if index, ok := indexOf(pod); ok && x.running != nil {
		x.running[index] = true
	}
}

func (x *indexes) vacate(pod *corev1.Pod) {
	if index, ok := indexOf(pod); ok && x.running[index] {
		delete(x.running, index)
		if at, listed := slices.BinarySearch(x.returned, index); !listed && index < x.unused && pod.Status.Phase != corev1.PodSucceeded {
			x.returned = slices.Insert(x.returned, at, index)
		}
	}
}

func (x *indexes) attemptsOf(index int32) *attempts {
	if x.attempts == nil {
		x.attempts = map[int32]*attempts{}
	}
	if x.attempts[index] == nil {
		x.attempts[index] = &attempts{}
	}
	return x.attempts[index]
}

// nextFree hands out the lowest index that needs a pod and is not backing off.
func (x *indexes) nextFree(completions int32, reached func(time.Time) bool) (int32, bool) {
	taken := func(index int32) bool { return x.running[index] || x.completed.has(index) || x.failed.has(index) }
	x.returned = slices.DeleteFunc(x.returned, taken)
	for _, index := range x.returned {
		if tried := x.attempts[index]; tried == nil || reached(tried.retryAt) {
			return index, true
		}
	}
	for x.unused < completions {
		if x.unused++; !taken(x.unused - 1) {
			return x.unused - 1, true
		}
	}
	return 0, false
}

func exposeIndex(spec *corev1.PodSpec) {
	variable := corev1.EnvVar{Name: "JOB_COMPLETION_INDEX", ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + indexKey + "']"},
	}}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if !slices.ContainsFunc(containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
				containers[i].Env = append(containers[i].Env, variable)
			}
		}
	}
}

// ranges is a set of indexes, which a status writes like 1,3-5.
type ranges []span

type span struct{ first, last int32 }

func parseRanges(text string) (r ranges) {
	for part := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(part, "-")
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(cmp.Or(to, from), 10, 32)
		if firstErr == nil && lastErr == nil {
			r = append(r, span{int32(first), int32(last)})
		}
	}
	return r
}

func (r ranges) find(index int32) (at int, found bool) {
	at, _ = slices.BinarySearchFunc(r, index, func(s span, index int32) int { return cmp.Compare(s.last, index) })
	return at, at < len(r) && r[at].first <= index
}

func (r ranges) has(index int32) bool {
	_, found := r.find(index)
	return found
}

// add tells whether the index was new.
func (r *ranges) add(index int32) bool {
	at, found := r.find(index)
	if found {
		return false
	}
	merged, from, to := span{index, index}, at, at
	if at > 0 && (*r)[at-1].last == index-1 {
		merged.first, from = (*r)[at-1].first, at-1
	}
	if at < len(*r) && (*r)[at].first == index+1 {
		merged.last, to = (*r)[at].last, at+1
	}
	*r = slices.Replace(*r, from, to, merged)
	return true
}

func (r ranges) size() (n int32) {
	for _, s := range r {
		n += s.last - s.first + 1
	}
	return n
}

func (r ranges) overlap(other ranges) (n int32) {
	for _, a := range r {
		for _, b := range other {
			n += max(0, min(a.last, b.last)-max(a.first, b.first)+1)
		}
	}
	return n
}

func (r ranges) String() string {
	text := make([]byte, 0, 12*len(r))
	for _, s := range r {
		text = strconv.AppendInt(append(text, ','), int64(s.first), 10)
		switch s.last - s.first {
		case 0:
		case 1:
			text = strconv.AppendInt(append(text, ','), int64(s.last), 10)
		default:
			text = strconv.AppendInt(append(text, '-'), int64(s.last), 10)
		}
	}
	return strings.TrimPrefix(string(text), ",")
}
