package multicluster

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

// listing is the instances of a service at one revision, by cluster and id. It never
// changes, and shares with its predecessor the instances that are the same.
type listing struct{ instances []*instance }

// from returns one cluster's instances. A nil listing has none.
func (l *listing) from(cluster string) []*instance {
	if l == nil {
		return nil
	}
	start, _ := slices.BinarySearchFunc(l.instances, &instance{cluster: cluster}, compareInstances)
	end := start
	for end < len(l.instances) && l.instances[end].cluster == cluster {
		end++
	}
	return l.instances[start:end]
}

func compareInstances(a, b *instance) int {
	if a.cluster != b.cluster {
		return cmp.Compare(a.cluster, b.cluster)
	}
	return cmp.Compare(a.id, b.id)
}

// parser turns a service's answers into listings. A revision seldom changes more than
// a few instances, so it remembers what it made of each.
type parser struct {
	byID    map[string]*parsed
	answers int
}

type parsed struct {
	attributes map[string]string
	instance   *instance // nil if the attributes cannot be read
	lastAnswer int
}

// update returns the listing that follows last, or last itself if nothing differs.
func (p *parser) update(last *listing, summaries []types.HttpInstanceSummary) *listing {
	added, removed := p.read(summaries)
	if last != nil && len(added)+len(removed) == 0 {
		return last
	}
	next := &listing{}
	if last != nil {
		next.instances = append(make([]*instance, 0, len(last.instances)+len(added)), last.instances...)
	}
	for _, one := range removed {
		at, _ := slices.BinarySearchFunc(next.instances, one, compareInstances)
		next.instances = slices.Delete(next.instances, at, at+1)
	}
	for _, one := range added {
		at, _ := slices.BinarySearchFunc(next.instances, one, compareInstances)
		next.instances = slices.Insert(next.instances, at, one)
	}
	return next
}

// read tells how an answer differs from the one before. A changed instance is in both lists.
func (p *parser) read(summaries []types.HttpInstanceSummary) (added, removed []*instance) {
	if p.answers++; p.byID == nil {
		p.byID = map[string]*parsed{}
	}
	for i := range summaries {
		id, attributes := aws.ToString(summaries[i].InstanceId), summaries[i].Attributes
		known := p.byID[id]
		if known == nil {
			known = &parsed{}
			p.byID[id] = known
		}
		if known.lastAnswer = p.answers; sameMap(known.attributes, attributes) {
			continue
		}
		known.attributes = attributes
		current, ok := parseInstance(id, attributes)
		if known.instance != nil && ok && *known.instance == current {
			continue
		}
		if known.instance != nil {
			removed = append(removed, known.instance)
		}
		if known.instance = nil; ok {
			known.instance, added = &current, append(added, &current)
		}
	}
	if len(p.byID) > len(summaries) {
		removed = append(removed, p.dropAbsent()...)
	}
	return added, removed
}

func (p *parser) dropAbsent() (removed []*instance) {
	for id, known := range p.byID {
		if known.lastAnswer != p.answers {
			if delete(p.byID, id); known.instance != nil {
				removed = append(removed, known.instance)
			}
		}
	}
	return removed
}

// sameMap tells whether a and b are one map, as they are when a client shares its answers.
func sameMap(a, b map[string]string) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}
