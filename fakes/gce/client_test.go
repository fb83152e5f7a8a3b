package gce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// project has one group of 4-CPU machines at $3.60 an hour, whose calls take no time.
type project struct {
	*Client
	t       *testing.T
	ctx     context.Context
	account *Account
	group   *Group
}

func inProject(t *testing.T, change func(*Config), test func(p *project)) {
	k := kernel.New(time.Unix(0, 0))
	defer k.Close()
	var config Config
	config.SetDefaults()
	config.Latency, config.ListLatency = draw.Delay{}, draw.Delay{}
	if change != nil {
		change(&config)
	}
	p := &project{Client: NewClient(New(k, draw.New(1), config), nil, func(string, bool) {}), t: t, account: NewAccount(func(*Machine, Change) {})}
	group, err := p.cloud.AddGroup(p.account, "r-a", "db", &Template{CPUs: 4, Price: new(36 * compute.Dollar / 10)})
	require.NoError(t, err)
	finished := false
	k.Start("test", func(ctx context.Context) {
		p.ctx, p.group = ctx, group
		test(p)
		finished = true
	})
	require.NoError(t, k.RunFor(24*time.Hour))
	require.True(t, finished)
}

func (p *project) sleep(d time.Duration) { require.NoError(p.t, p.cloud.kernel.Sleep(p.ctx, d)) }

// done waits for an operation, and returns its status code.
func (p *project) done(operation *compute.Operation, err error) int {
	require.NoError(p.t, err)
	operation, err = p.WaitOperation(p.ctx, p.group.Sibling(operation.Name))
	require.NoError(p.t, err)
	require.Equal(p.t, compute.OperationDone, operation.Status)
	return operation.HTTPErrorStatusCode
}

func (p *project) create(names ...string) int {
	return p.done(p.CreateInstances(p.ctx, p.group.Ref, names, ""))
}

// shows checks the target, and each member's name, action, status and error.
func (p *project) shows(target int, members ...string) {
	p.t.Helper()
	manager, err := p.GetInstanceGroupManager(p.ctx, p.group.Ref)
	require.NoError(p.t, err)
	assert.Equal(p.t, target, manager.TargetSize)
	page, err := p.ListManagedInstances(p.ctx, p.group.Ref, compute.Paging{})
	require.NoError(p.t, err)
	var shown []string
	for _, m := range page.Items {
		text := fmt.Sprint(m.Name, " ", m.CurrentAction, " ", m.InstanceStatus)
		for _, detail := range m.LastAttempt.Errors {
			text += detail.Code
		}
		shown = append(shown, text)
	}
	assert.Equal(p.t, members, shown)
}

func (p *project) vms() []*compute.Instance {
	vms, err := compute.AllPages(func(page compute.Paging) (compute.Page[*compute.Instance], error) {
		return p.ListInstances(p.ctx, Project, "r-a", page)
	})
	require.NoError(p.t, err)
	return vms
}

func (p *project) request(names ...string) (request compute.InstancesRequest) {
	for _, name := range names {
		request.Instances = append(request.Instances, p.group.Sibling(name).InstanceURL())
	}
	return request
}

func TestAMachineBootsIsBilledAndGoes(t *testing.T) {
	inProject(t, nil, func(p *project) {
		p.create("db-1")
		p.shows(1, "db-1 CREATING STAGING")
		p.sleep(89 * time.Second)
		p.shows(1, "db-1 NONE RUNNING")
		p.done(p.DeleteInstances(p.ctx, p.group.Ref, p.request("db-1")))
		p.shows(0, "db-1 DELETING STOPPING")
		p.sleep(time.Hour)
		p.shows(0)
		assert.InDelta(t, 0.120, p.account.USD(p.cloud.kernel.Elapsed()), 1e-12, "90 s of boot and 30 s of deletion")
	})
}

func TestStockoutAndQuotaShowInTheLastAttempt(t *testing.T) {
	inProject(t, func(c *Config) { c.CPUQuota = 7 }, func(p *project) {
		first, second := p.cloud.Stockout(p.account, func(*Machine) bool { return true }), p.cloud.Stockout(p.account, func(*Machine) bool { return true })
		assert.Zero(t, p.create("db-1", "db-2"), "the operation itself succeeds")
		first()
		p.shows(2, "db-1 CREATING ZONE_RESOURCE_POOL_EXHAUSTED", "db-2 CREATING ZONE_RESOURCE_POOL_EXHAUSTED")
		assert.Empty(t, p.vms())
		assert.Zero(t, p.account.Hourly())
		second()
		p.shows(2, "db-1 CREATING STAGING", "db-2 CREATING QUOTA_EXCEEDED")
		p.cloud.Machine("db-1").Delete()
		p.shows(1, "db-2 CREATING STAGING")
	})
}

func TestPreemptionKeepsTheTargetAndTheName(t *testing.T) {
	inProject(t, nil, func(p *project) {
		p.group.Launch(Order{Name: "db-1", Booted: true}).Preempt(time.Hour)
		p.sleep(31 * time.Second)
		p.shows(1, "db-1 RECREATING ZONE_RESOURCE_POOL_EXHAUSTED")
		p.sleep(time.Hour + 90*time.Second)
		p.shows(1, "db-1 NONE RUNNING")
		assert.InDelta(t, 0.121, p.account.USD(p.cloud.kernel.Elapsed()), 1e-12, "the notice, and the 91 s since")
	})
}

func TestRequestsAreCheckedWhole(t *testing.T) {
	inProject(t, nil, func(p *project) {
		p.create("db-1", "db-2")
		assert.Equal(t, http.StatusConflict, p.create("db-3", "db-1"))
		request := p.request("db-1", "stranger")
		assert.Equal(t, http.StatusBadRequest, p.done(p.AbandonInstances(p.ctx, p.group.Ref, request)))
		p.shows(2, "db-1 CREATING STAGING", "db-2 CREATING STAGING")

		request.SkipInstancesOnValidationError = true
		assert.Zero(t, p.done(p.AbandonInstances(p.ctx, p.group.Ref, request)))
		p.shows(1, "db-2 CREATING STAGING")
		assert.Contains(t, p.vms()[0].Metadata[compute.CreatedByKey], "/instanceGroupManagers/db", "the abandoned VM lives on")

		request.Instances = []string{compute.Ref{Project: Project, Zone: "r-b", Name: "db-2"}.InstanceURL()}
		assert.Equal(t, http.StatusBadRequest, p.done(p.DeleteInstances(p.ctx, p.group.Ref, request)))
		for range 2 {
			assert.Zero(t, p.done(p.CreateInstances(p.ctx, p.group.Ref, []string{"db-4"}, "once")))
		}
		_, err := p.GetInstanceGroupManager(p.ctx, p.group.Sibling("none"))
		assert.Equal(t, http.StatusNotFound, statusOf(err))
	})
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*compute.Error](err); ok {
		return refusal.Code
	}
	return 0
}

func TestShrinkingTakesWhatIsNotRunning(t *testing.T) {
	inProject(t, nil, func(p *project) {
		p.group.Launch(Order{Name: "db-a", Booted: true})
		p.done(p.Resize(p.ctx, p.group.Ref, 3, ""))
		assert.Len(t, p.vms(), 3)
		p.done(p.Resize(p.ctx, p.group.Ref, 1, ""))
		p.sleep(time.Minute)
		p.shows(1, "db-a NONE RUNNING")
	})
}

func TestPaging(t *testing.T) {
	for paginated, want := range map[bool]int{false: 1200, true: 500} {
		inProject(t, func(c *Config) { c.Paginated = paginated }, func(p *project) {
			p.done(p.Resize(p.ctx, p.group.Ref, 1200, ""))
			page, err := p.ListManagedInstances(p.ctx, p.group.Ref, compute.Paging{MaxResults: 900})
			require.NoError(t, err)
			assert.Len(t, page.Items, want)
			assert.Len(t, p.vms(), 1200)
		})
	}
}

func TestRateLimitsHoldForAFixedMinute(t *testing.T) {
	inProject(t, func(c *Config) { c.CallsPerMinute = 2 }, func(p *project) {
		get := func() int {
			_, err := p.GetInstanceGroupManager(p.ctx, p.group.Ref)
			return statusOf(err)
		}
		p.sleep(59 * time.Second)
		assert.Equal(t, []int{0, 0, http.StatusForbidden}, []int{get(), get(), get()})
		assert.Empty(t, p.vms(), "lists have a limit of their own")
		p.sleep(time.Second)
		assert.Zero(t, get())
	})
}
