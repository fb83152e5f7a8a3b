package cloudmap_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	sd "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/cloudmap"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// account is a client in a kernel process. Namespaces take 10s, instances 2s, and
// propagation 5s.
type account struct {
	*cloudmap.Client
	t      *testing.T
	ctx    context.Context
	kernel *kernel.Kernel
	cloud  *cloudmap.Cloud
	faults *faults.Injector

	requests, throttled, instances int
}

func (a *account) Request(_ string, throttled bool) {
	if a.requests++; throttled {
		a.throttled++
	}
}

func (a *account) Instances(delta int) { a.instances += delta }

func inAccount(t *testing.T, adjust func(*cloudmap.Config), body func(a *account)) {
	t.Helper()
	var config cloudmap.Config
	config.SetDefaults()
	config.NamespaceLatency, config.InstanceLatency, config.Propagation = draw.Fixed(10*time.Second), draw.Fixed(2*time.Second), draw.Fixed(5*time.Second)
	if adjust != nil {
		adjust(&config)
	}
	a := &account{t: t, kernel: kernel.New(time.Unix(1e9, 0)), faults: faults.New("cloudmap", draw.New(1))}
	defer a.kernel.Close()
	a.cloud = cloudmap.New(a.kernel, draw.New(1), config, a.faults)
	a.Client = a.cloud.Client("test", a)
	finished := false
	a.kernel.Start("test", func(ctx context.Context) {
		a.ctx = ctx
		body(a)
		finished = true
	})
	require.NoError(t, a.kernel.RunFor(24*time.Hour))
	require.True(t, finished)
}

func (a *account) wait(d time.Duration) { require.NoError(a.t, a.kernel.Sleep(a.ctx, d)) }

func (a *account) operation(id *string) *types.Operation {
	out, err := a.GetOperation(a.ctx, &sd.GetOperationInput{OperationId: id})
	require.NoError(a.t, err)
	return out.Operation
}

func (a *account) namespace(name string) string {
	out, err := a.CreateHttpNamespace(a.ctx, &sd.CreateHttpNamespaceInput{Name: &name})
	require.NoError(a.t, err)
	a.wait(10 * time.Second)
	return a.operation(out.OperationId).Targets["NAMESPACE"]
}

func (a *account) service(namespaceID, name string) *string {
	out, err := a.CreateService(a.ctx, &sd.CreateServiceInput{NamespaceId: &namespaceID, Name: &name})
	require.NoError(a.t, err)
	return out.Service.Id
}

func (a *account) register(service *string, id string, attributes map[string]string) error {
	_, err := a.RegisterInstance(a.ctx, &sd.RegisterInstanceInput{ServiceId: service, InstanceId: &id, Attributes: attributes})
	return err
}

func (a *account) deregister(service *string, id string) error {
	_, err := a.DeregisterInstance(a.ctx, &sd.DeregisterInstanceInput{ServiceId: service, InstanceId: &id})
	return err
}

// discover asks for shop/web.
func (a *account) discover(in sd.DiscoverInstancesInput) (*sd.DiscoverInstancesOutput, error) {
	in.NamespaceName, in.ServiceName = new("shop"), new("web")
	return a.DiscoverInstances(a.ctx, &in)
}

func (a *account) ids(in sd.DiscoverInstancesInput) (ids []string) {
	out, err := a.discover(in)
	require.NoError(a.t, err)
	for _, instance := range out.Instances {
		ids = append(ids, *instance.InstanceId)
	}
	return ids
}

func TestCreatingANamespaceTakesTime(t *testing.T) {
	inAccount(t, nil, func(a *account) {
		in := &sd.CreateHttpNamespaceInput{Name: new("shop"), CreatorRequestId: new("first")}
		out, err := a.CreateHttpNamespace(a.ctx, in)
		require.NoError(t, err)
		assert.Equal(t, types.OperationStatusSubmitted, a.operation(out.OperationId).Status)
		a.wait(9 * time.Second)
		assert.Equal(t, types.OperationStatusPending, a.operation(out.OperationId).Status)

		again, err := a.CreateHttpNamespace(a.ctx, in)
		require.NoError(t, err)
		assert.Equal(t, *out.OperationId, *again.OperationId, "a retry is safe")
		_, err = a.CreateHttpNamespace(a.ctx, &sd.CreateHttpNamespaceInput{Name: in.Name})
		require.ErrorAs(t, err, new(*types.DuplicateRequest))
		_, err = a.discover(sd.DiscoverInstancesInput{})
		require.ErrorAs(t, err, new(*types.NamespaceNotFound))

		a.wait(time.Second)
		assert.Equal(t, types.OperationStatusSuccess, a.operation(out.OperationId).Status)
		_, err = a.CreateHttpNamespace(a.ctx, &sd.CreateHttpNamespaceInput{Name: in.Name})
		require.ErrorAs(t, err, new(*types.NamespaceAlreadyExists))
		_, err = a.discover(sd.DiscoverInstancesInput{})
		require.ErrorAs(t, err, new(*types.ServiceNotFound))
		_, err = a.GetOperation(a.ctx, &sd.GetOperationInput{OperationId: new("other")})
		require.ErrorAs(t, err, new(*types.OperationNotFound))
	})
}

func TestFiltersApplyAfterThePageIsCut(t *testing.T) {
	inAccount(t, nil, func(a *account) {
		big, small := a.namespace("big"), a.namespace("small")
		for i := range 120 {
			a.service(big, fmt.Sprint("s", i))
		}
		a.service(small, "web")
		_, err := a.CreateService(a.ctx, &sd.CreateServiceInput{NamespaceId: &small, Name: new("web")})
		require.ErrorAs(t, err, new(*types.ServiceAlreadyExists))

		in := &sd.ListServicesInput{Filters: []types.ServiceFilter{{Name: types.ServiceFilterNameNamespaceId, Values: []string{small}}}}
		first, err := a.ListServices(a.ctx, in)
		require.NoError(t, err)
		assert.Empty(t, first.Services)
		require.NotNil(t, first.NextToken)
		in.NextToken = first.NextToken
		second, err := a.ListServices(a.ctx, in)
		require.NoError(t, err)
		require.Len(t, second.Services, 1)
		assert.Equal(t, "web", *second.Services[0].Name)
		assert.Nil(t, second.NextToken)

		namespaces, err := a.ListNamespaces(a.ctx, &sd.ListNamespacesInput{
			MaxResults: new(int32(1)), Filters: []types.NamespaceFilter{{Name: types.NamespaceFilterNameName, Values: []string{"small"}}},
		})
		require.NoError(t, err)
		assert.Empty(t, namespaces.Namespaces)
		assert.NotNil(t, namespaces.NextToken)
		_, err = a.ListServices(a.ctx, &sd.ListServicesInput{MaxResults: new(int32(101))})
		require.ErrorAs(t, err, new(*types.InvalidInput))
	})
}

func TestAnInstancePropagatesAfterItsOperation(t *testing.T) {
	inAccount(t, nil, func(a *account) {
		web := a.service(a.namespace("shop"), "web")
		require.NoError(t, a.register(web, "one", map[string]string{"old": "1"}))
		require.ErrorAs(t, a.register(web, "one", nil), new(*types.DuplicateRequest))
		a.wait(6 * time.Second)
		assert.Equal(t, 1, a.instances)
		assert.Empty(t, a.ids(sd.DiscoverInstancesInput{}))
		require.ErrorAs(t, a.deregister(web, "one"), new(*types.InstanceNotFound))
		a.wait(2 * time.Second)
		assert.Equal(t, []string{"one"}, a.ids(sd.DiscoverInstancesInput{}))

		require.NoError(t, a.register(web, "one", map[string]string{"new": "2"}))
		a.wait(8 * time.Second)
		out, err := a.discover(sd.DiscoverInstancesInput{})
		require.NoError(t, err)
		require.Len(t, out.Instances, 1)
		assert.Equal(t, map[string]string{"new": "2"}, out.Instances[0].Attributes)
		assert.EqualValues(t, 2, *out.InstancesRevision)

		require.NoError(t, a.deregister(web, "one"))
		a.wait(6 * time.Second)
		assert.Zero(t, a.instances)
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{}), 1)
		a.wait(2 * time.Second)
		assert.Empty(t, a.ids(sd.DiscoverInstancesInput{}))
	})
}

func TestChangesToAnInstanceArriveInOrder(t *testing.T) {
	inAccount(t, func(c *cloudmap.Config) { c.Propagation = draw.Delay{Exponential: units.Minute} }, func(a *account) {
		web := a.service(a.namespace("shop"), "web")
		for version := range 20 {
			require.NoError(t, a.register(web, "one", map[string]string{"version": fmt.Sprint(version)}))
			a.wait(3 * time.Second)
		}
		a.wait(time.Hour)
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{QueryParameters: map[string]string{"version": "19"}}), 1)
	})
}

func TestDiscoveryFiltersShufflesAndCuts(t *testing.T) {
	inAccount(t, nil, func(a *account) {
		web := a.service(a.namespace("shop"), "web")
		var all []string
		for i := range 150 {
			all = append(all, fmt.Sprintf("%03d", i))
			require.NoError(t, a.register(web, all[i], map[string]string{"third": fmt.Sprint(i % 3)}))
		}
		a.wait(time.Minute)
		most := new(int32(1000))
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{}), 100)
		assert.ElementsMatch(t, all, a.ids(sd.DiscoverInstancesInput{MaxResults: most}))
		assert.NotEqual(t, all, a.ids(sd.DiscoverInstancesInput{MaxResults: most}))
		some, none := map[string]string{"third": "0"}, map[string]string{"third": "3"}
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{MaxResults: most, QueryParameters: some}), 50)
		assert.Empty(t, a.ids(sd.DiscoverInstancesInput{MaxResults: most, QueryParameters: none}))
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{MaxResults: most, OptionalParameters: some}), 50)
		assert.Len(t, a.ids(sd.DiscoverInstancesInput{MaxResults: most, OptionalParameters: none}), 150)

		in := &sd.DiscoverInstancesInput{NamespaceName: new("shop"), ServiceName: new("web"), QueryParameters: some}
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = a.DiscoverInstances(a.ctx, in) }), "an unchanged answer is not built again")
	})
}

func TestQuotasAndFieldLimits(t *testing.T) {
	inAccount(t, func(c *cloudmap.Config) { c.MaxNamespaces = 1 }, func(a *account) {
		shop := a.namespace("shop")
		_, err := a.CreateHttpNamespace(a.ctx, &sd.CreateHttpNamespaceInput{Name: new("second")})
		require.ErrorAs(t, err, new(*types.ResourceLimitExceeded))

		web, cart, third := a.service(shop, "web"), a.service(shop, "cart"), a.service(shop, "third")
		require.ErrorAs(t, a.register(web, strings.Repeat("a", 65), nil), new(*types.InvalidInput))
		require.ErrorAs(t, a.register(web, "a b", nil), new(*types.InvalidInput))
		require.ErrorAs(t, a.register(web, "a", map[string]string{"k": strings.Repeat("v", 1025)}), new(*types.InvalidInput))
		for _, service := range []*string{web, cart} {
			for i := range 1000 {
				require.NoError(t, a.register(service, fmt.Sprint(i), nil))
			}
			require.ErrorContains(t, a.register(service, "extra", nil), "a service has at most 1000")
		}
		require.ErrorContains(t, a.register(third, "extra", nil), "a namespace has at most 2000")

		a.wait(time.Minute)
		require.NoError(t, a.register(web, "0", nil), "an update needs no room")
		require.NoError(t, a.deregister(web, "1"))
		a.wait(time.Minute)
		require.NoError(t, a.register(web, "extra", nil))
	})
}

func TestAFailedOperationChangesNothing(t *testing.T) {
	inAccount(t, func(c *cloudmap.Config) { c.OperationFailureRate.Fraction = units.Whole }, func(a *account) {
		for range 2 {
			out, err := a.CreateHttpNamespace(a.ctx, &sd.CreateHttpNamespaceInput{Name: new("shop")})
			require.NoError(t, err)
			a.wait(time.Minute)
			assert.Equal(t, types.OperationStatusFail, a.operation(out.OperationId).Status)
			assert.Equal(t, "INTERNAL_FAILURE", *a.operation(out.OperationId).ErrorCode)
		}
	})
}

func TestThrottledCallsAreTriedThreeTimes(t *testing.T) {
	inAccount(t, func(c *cloudmap.Config) {
		c.RateLimits["DiscoverInstances"] = control.Rate{PerSecond: 0.01, Burst: 2}
	}, func(a *account) {
		a.service(a.namespace("shop"), "web")
		a.ids(sd.DiscoverInstancesInput{})
		a.ids(sd.DiscoverInstancesInput{})
		_, err := a.discover(sd.DiscoverInstancesInput{})
		require.ErrorAs(t, err, new(*types.RequestLimitExceeded))
		assert.Equal(t, 3, a.throttled)

		a.faults.Add(faults.Rule{Operation: "ListServices", Rate: units.Whole, Outcome: faults.Throttle})
		_, err = a.ListServices(a.ctx, &sd.ListServicesInput{})
		var refusal smithy.APIError
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, "ThrottlingException", refusal.ErrorCode())
	})
}

func TestRetriesRunOutInALongOutage(t *testing.T) {
	inAccount(t, nil, func(a *account) {
		a.faults.Add(faults.Rule{Rate: units.Whole, Outcome: faults.Fail})
		for range 100 {
			_, err := a.ListNamespaces(a.ctx, &sd.ListNamespacesInput{})
			require.Error(t, err)
		}
		assert.Equal(t, 100+500/14, a.requests)
		assert.Zero(t, a.throttled)
	})
}
