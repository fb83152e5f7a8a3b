package multicluster

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sd "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

// maxInstances is both the most that a service holds and the most that discovery returns.
const maxInstances = 1000

func (d *directory) newService(n *namespace, id, name string) *service {
	s := &service{key: Key{Namespace: n.name, Name: name}, id: id}
	s.input = sd.DiscoverInstancesInput{
		NamespaceName: &n.httpName, ServiceName: &s.key.Name, QueryParameters: d.query,
		HealthStatus: types.HealthStatusFilterAll, MaxResults: new(int32(maxInstances)),
	}
	return s
}

// refresh brings s.listing up to date, unless it is still cached at now. Cloud Map's
// revision says whether anything has changed, so an unchanged service is not read.
func (d *directory) refresh(ctx context.Context, s *service, now time.Time) error {
	if d.isCached(s, now) {
		return nil
	}
	out, err := call(ctx, &d.discover, d.api.DiscoverInstances, &s.input)
	if err != nil {
		return err
	}
	s.expires = d.clock.Now().Add(d.cache.Endpoints.Std())
	d.admit(s)
	if s.listing != nil && out.InstancesRevision != nil && *out.InstancesRevision == s.revision {
		return nil
	}
	s.revision = aws.ToInt64(out.InstancesRevision)
	if found := s.parser.update(s.listing, out.Instances); found != s.listing {
		d.onListing(s.key, s.listing, found)
		s.listing = found
	}
	return nil
}

func (d *directory) isCached(s *service, now time.Time) bool {
	if !now.Before(s.expires) {
		return false
	}
	d.touch(s)
	return true
}

// touch keeps the order of use, which matters only once the cache is full.
func (d *directory) touch(s *service) {
	if d.recent.Len() >= d.cache.Size {
		d.recent.MoveToFront(s.use)
	}
}

// admit puts s in the cache, which may push out the service used longest ago.
func (d *directory) admit(s *service) {
	if s.use != nil {
		d.touch(s)
		return
	}
	s.use = d.recent.PushFront(s)
	if d.recent.Len() > d.cache.Size {
		oldest, _ := d.recent.Back().Value.(*service)
		d.evict(oldest)
	}
}

func (d *directory) evict(s *service) {
	if s.use != nil {
		d.recent.Remove(s.use)
	}
	s.use, s.expires = nil, time.Time{}
}
