package placement

import (
	"cmp"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// SetNamespace notes a namespace's labels, and tells whether they are new.
func (c *Cluster) SetNamespace(name string, labels map[string]string) (changed bool) {
	if maps.Equal(c.namespaceLabels(name), labels) {
		return false
	}
	c.namespaces[name] = labels
	c.version++
	for id := range c.identitiesUnder[heading{namespace: name}] {
		c.leaveMatchers(id)
		c.findMatchers(id)
	}
	return true
}

// SetService notes what a Service selects. Empty labels remove it.
func (c *Cluster) SetService(namespace, name string, labels map[string]string) {
	key := objectKey{namespace, name}
	old := c.services[key]
	delete(c.services, key)
	if len(labels) > 0 {
		m := c.matcherOf(countNone, inNamespace(namespace, selector{}.and(labels)))
		m.services++
		c.services[key] = m
		if slices.ContainsFunc(c.config.Profiles, func(p *profile.Profile) bool { return slices.ContainsFunc(p.DefaultSpread, isHard) }) {
			c.filterBy(m)
		}
	}
	if old != nil {
		old.services--
		c.releaseMatcher(old)
	}
	if old != c.services[key] {
		c.groupings++
		c.version++
	}
}

type ownerKey struct{ kind, namespace, name string }

// SetOwner notes the selector of a ReplicaSet, StatefulSet or ReplicationController. Nil removes it.
func (c *Cluster) SetOwner(kind, namespace, name string, selects *metav1.LabelSelector) {
	if key := (ownerKey{kind, namespace, name}); selects == nil {
		delete(c.owners, key)
	} else {
		c.owners[key] = selects
	}
	c.groupings++
	c.version++
}

// siblings selects the pods that share a template's Services and owner. Default
// spread constraints apply to them.
func (c *Cluster) siblings(t *template) selector {
	var all selector
	labels := map[string]string{}
	for _, m := range t.identity.matchers {
		if m.services > 0 {
			for _, r := range m.clauses[0].pods.requirements {
				labels[r.Key] = r.Values[0]
			}
		}
	}
	if owner := c.owners[t.key.owner]; owner != nil {
		all.requirements = owner.MatchExpressions
		maps.Copy(labels, owner.MatchLabels)
	}
	return all.and(labels)
}

type budget struct {
	object  *policyv1.PodDisruptionBudget
	matcher *matcher
}

// SetBudget notes a disruption budget. Nil removes it.
func (c *Cluster) SetBudget(namespace, name string, object *policyv1.PodDisruptionBudget) {
	key := objectKey{namespace, name}
	old := c.budgets[key]
	delete(c.budgets, key)
	// Preemption, unlike eviction, reads an empty selector as matching nothing.
	if object != nil {
		if pods := selectorOf(object.Spec.Selector); !pods.everything() {
			b := &budget{object, c.matcherOf(countNone, inNamespace(namespace, pods))}
			b.matcher.budgets, c.budgets[key] = append(b.matcher.budgets, b), b
		}
	}
	if old != nil {
		old.matcher.budgets = without(old.matcher.budgets, old)
		c.releaseMatcher(old.matcher)
	}
	c.budgetChanges++
}

// PlacedWith lists by name the placed pods of a namespace that have all the labels.
func (c *Cluster) PlacedWith(namespace string, labels map[string]string) []*Pod {
	var pods []*Pod
	wanted := selector{}.and(labels)
	for _, h := range c.narrowest(inNamespace(namespace, wanted)) {
		for id := range c.identitiesUnder[h] {
			if wanted.matches(id.labels) {
				pods = append(pods, id.placed...)
			}
		}
	}
	slices.SortFunc(pods, func(a, b *Pod) int {
		return cmp.Or(podkind.ByKey(a.object, b.object), cmp.Compare(a.node.name, b.node.name))
	})
	return pods
}
