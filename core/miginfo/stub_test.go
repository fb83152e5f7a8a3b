package miginfo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

var (
	pool    = compute.Ref{Project: "p", Zone: "r-a", Name: "pool"}
	other   = compute.Ref{Project: "p", Zone: "r-b", Name: "other"}
	errDown = errors.New("down")
)

// stub is a scripted API that notes its calls: LIST and GET of MIGs, LMI for
// managed instances, IL for a zone's, TPL for a template and MT for a machine type.
type stub struct {
	compute.API
	t      *testing.T
	ctx    context.Context
	kernel *kernel.Kernel
	cache  *Cache

	managers  map[compute.Ref]*compute.InstanceGroupManager
	managed   map[compute.Ref][]*compute.ManagedInstance
	vms       map[string][]*compute.Instance
	templates map[string]*compute.InstanceProperties
	// failing holds calls, or calls and their zone: "IL r-b".
	failing  []string
	unlisted bool
	latency  time.Duration

	calls         []string
	issues        []compute.Ref
	regenerations []Regeneration
}

// run gives test a cache of one MIG, pool, whose target is 42 and which lists pool-1.
func run(t *testing.T, name string, test func(s *stub)) {
	t.Run(name, func(t *testing.T) {
		s := &stub{
			t: t, kernel: kernel.New(time.Unix(0, 0)), vms: map[string][]*compute.Instance{},
			managers: map[compute.Ref]*compute.InstanceGroupManager{}, managed: map[compute.Ref][]*compute.ManagedInstance{},
			templates: map[string]*compute.InstanceProperties{
				"v1": {MachineType: "n1-standard-2", Metadata: map[string]string{compute.KubeEnvKey: "VERSION: one"}},
				"v2": {MachineType: "custom-8-2", Metadata: map[string]string{compute.KubeEnvKey: "VERSION: two"}},
			},
		}
		defer s.kernel.Close()
		var config Config
		config.SetDefaults()
		s.cache = New(s, s.kernel, config, s)
		s.add(pool, 42, "pool-1")
		finished := false
		s.kernel.Start("test", func(ctx context.Context) {
			s.ctx = ctx
			test(s)
			finished = true
		})
		require.NoError(t, s.kernel.RunFor(24*time.Hour))
		require.True(t, finished)
	})
}

func (s *stub) add(mig compute.Ref, target int, instances ...string) {
	s.managers[mig] = &compute.InstanceGroupManager{
		Name: mig.Name, BaseInstanceName: mig.Name, TargetSize: target, CurrentActions: &compute.ActionCounts{},
		InstanceTemplate: compute.TemplateRef{Project: "p", Name: "v1"}.URL(), ListManagedInstancesResults: compute.Paginated,
	}
	s.list(mig, instances...)
	s.cache.Register(mig)
}

func (s *stub) list(mig compute.Ref, names ...string) {
	s.managed[mig] = nil
	for _, name := range names {
		s.managed[mig] = append(s.managed[mig], &compute.ManagedInstance{Name: name})
	}
}

func (s *stub) boot(mig compute.Ref, names ...string) {
	for _, name := range names {
		metadata := map[string]string{compute.CreatedByKey: "projects/123/zones/" + mig.Zone + "/instanceGroupManagers/" + mig.Name}
		s.vms[mig.Zone] = append(s.vms[mig.Zone], &compute.Instance{Name: name, Status: compute.StatusRunning, Metadata: metadata})
	}
}

func (s *stub) retemplate(name string) {
	s.managers[pool].InstanceTemplate = compute.TemplateRef{Project: "p", Name: name}.URL()
	s.cache.Expire()
	_, _ = s.cache.TemplateName(s.ctx, pool)
	s.calls = nil
}

func (s *stub) sleep(d time.Duration) { require.NoError(s.t, s.kernel.Sleep(s.ctx, d)) }

// called checks the calls since it last did.
func (s *stub) called(want string) {
	s.t.Helper()
	assert.Equal(s.t, want, strings.Join(s.calls, " "))
	s.calls = nil
}

func (s *stub) names(mig compute.Ref) (names []string) {
	for _, instance := range s.cache.LastInstances(mig) {
		names = append(names, instance.Name)
	}
	return names
}

func (s *stub) Issue(mig compute.Ref, _ error) { s.issues = append(s.issues, mig) }
func (s *stub) Regenerated(r Regeneration)     { s.regenerations = append(s.regenerations, r) }

func (s *stub) call(ctx context.Context, name, zone string) error {
	s.calls = append(s.calls, name)
	if slices.Contains(s.failing, name) || slices.Contains(s.failing, name+" "+zone) {
		return errDown
	}
	return s.kernel.Sleep(ctx, s.latency)
}

func (s *stub) ListInstanceGroupManagers(ctx context.Context, _, zone string, _ compute.Paging) (page compute.Page[*compute.InstanceGroupManager], err error) {
	for ref, manager := range s.managers {
		if ref.Zone == zone && !s.unlisted {
			page.Items = append(page.Items, new(*manager))
		}
	}
	return page, s.call(ctx, "LIST", zone)
}

func (s *stub) GetInstanceGroupManager(ctx context.Context, mig compute.Ref) (*compute.InstanceGroupManager, error) {
	return new(*s.managers[mig]), s.call(ctx, "GET", mig.Zone)
}

func (s *stub) ListManagedInstances(ctx context.Context, mig compute.Ref, _ compute.Paging) (compute.Page[*compute.ManagedInstance], error) {
	return compute.Page[*compute.ManagedInstance]{Items: s.managed[mig]}, s.call(ctx, "LMI", mig.Zone)
}

func (s *stub) ListInstances(ctx context.Context, _, zone string, _ compute.Paging) (compute.Page[*compute.Instance], error) {
	return compute.Page[*compute.Instance]{Items: s.vms[zone]}, s.call(ctx, "IL", zone)
}

func (s *stub) GetInstanceTemplate(ctx context.Context, ref compute.TemplateRef) (*compute.InstanceTemplate, error) {
	return &compute.InstanceTemplate{Name: ref.Name, Properties: s.templates[ref.Name]}, s.call(ctx, "TPL", "")
}

func (s *stub) GetMachineType(ctx context.Context, ref compute.Ref) (*compute.MachineType, error) {
	return &compute.MachineType{Name: ref.Name, GuestCpus: 2, MemoryMb: 3840}, s.call(ctx, "MT", ref.Zone)
}

func (s *stub) Resize(ctx context.Context, mig compute.Ref, _ int, _ string) (*compute.Operation, error) {
	return &compute.Operation{Status: compute.OperationPending}, s.call(ctx, "RESIZE", mig.Zone)
}

func (s *stub) WaitOperation(ctx context.Context, _ compute.Ref) (*compute.Operation, error) {
	return &compute.Operation{Status: compute.OperationDone}, s.call(ctx, "WAIT", "")
}
