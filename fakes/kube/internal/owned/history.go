package owned

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// RevisionLabel says which revision a pod of a StatefulSet or DaemonSet is of.
const RevisionLabel = appsv1.ControllerRevisionHashLabelKey

// Revision is one template that an owner has had.
type Revision struct {
	// Names are the values of RevisionLabel that stand for it. New pods get the first.
	Names    []string
	Template *corev1.PodTemplateSpec
	Mold     Mold
}

// Has tells whether a pod is of this revision.
func (r *Revision) Has(pod *corev1.Pod) bool {
	return slices.Contains(r.Names, pod.Labels[RevisionLabel])
}

// History stands in for an owner's ControllerRevisions. The zero value is ready.
type History struct {
	Latest *Revision

	all []*Revision
}

// Advance makes a template the latest. One that the owner had before keeps its names.
func (h *History) Advance(template *corev1.PodTemplateSpec, prefix string) {
	for _, revision := range slices.Backward(h.all) {
		if SameTemplate(revision.Template, template) {
			h.Latest = revision
			return
		}
	}
	h.Latest = &Revision{Names: []string{prefix + Hash(template, 0)}, Template: template}
	h.all = append(h.all, h.Latest)
}

// Inherit lets the names of dumped pods stand for the latest revision, as the
// hashes of another cluster cannot be worked out again.
func (h *History) Inherit(pods []*corev1.Pod, upToDate func(*corev1.Pod) bool) {
	for _, pod := range pods {
		if h.Latest.Has(pod) || !upToDate(pod) {
			continue
		}
		if name := pod.Labels[RevisionLabel]; name == "" {
			h.Latest.Names = append(h.Latest.Names, name)
		} else {
			h.Latest.Names = slices.Insert(h.Latest.Names, 0, name)
		}
	}
}

// Named finds a revision, or gives the latest if that one's template is not known.
func (h *History) Named(name string) *Revision {
	for _, revision := range h.all {
		if slices.Contains(revision.Names, name) {
			return revision
		}
	}
	return h.Latest
}
