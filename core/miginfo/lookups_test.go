package miginfo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
)

func TestManagerFields(t *testing.T) {
	for name, field := range map[string]struct {
		read func(*stub) (any, error)
		want any
	}{
		"target":   {func(s *stub) (any, error) { return s.cache.TargetSize(s.ctx, pool) }, 42},
		"base":     {func(s *stub) (any, error) { return s.cache.BaseName(s.ctx, pool) }, "pool"},
		"template": {func(s *stub) (any, error) { return s.cache.TemplateName(s.ctx, pool) }, compute.TemplateRef{Project: "p", Name: "v1"}},
		"paging":   {func(s *stub) (any, error) { return s.cache.PagingMode(s.ctx, pool) }, compute.Paginated},
	} {
		for given, c := range map[string]struct {
			unlisted    bool
			failing     []string
			first, next string
			issues      int
		}{
			"listed":                {first: "LIST"},
			"absent":                {unlisted: true, first: "LIST GET"},
			"list fails":            {failing: []string{"LIST"}, first: "LIST GET", issues: 1},
			"absent, and get fails": {unlisted: true, failing: []string{"GET"}, first: "LIST GET", next: "GET", issues: 2},
			"both fail":             {failing: []string{"LIST", "GET"}, first: "LIST GET", next: "GET", issues: 3},
		} {
			run(t, name+", "+given, func(s *stub) {
				s.unlisted, s.failing = c.unlisted, c.failing
				for _, calls := range []string{c.first, c.next} {
					if value, err := field.read(s); c.next == "" {
						require.NoError(s.t, err)
						assert.Equal(s.t, field.want, value)
					} else {
						require.ErrorIs(s.t, err, errDown)
					}
					s.called(calls)
				}
				assert.Len(s.t, s.issues, c.issues)
			})
		}
	}
	run(t, "one listing fills all MIGs, and one zone may fail", func(s *stub) {
		s.add(other, 7)
		s.add(pool.Sibling("second"), 3)
		s.failing = []string{"LIST r-b"}
		_, err := s.cache.listManagers(s.ctx)
		require.NoError(s.t, err)
		size, _ := s.cache.TargetSize(s.ctx, pool.Sibling("second"))
		assert.Equal(s.t, 3, size)
		s.called("LIST LIST")
		assert.Equal(s.t, []compute.Ref{other}, s.issues)
		s.failing = []string{"LIST"}
		_, err = s.cache.listManagers(s.ctx)
		require.ErrorIs(s.t, err, errDown)
	})
	run(t, "a regional template", func(s *stub) {
		s.managers[pool].InstanceTemplate = "https://www.googleapis.com/compute/v1/projects/p/regions/r/instanceTemplates/local"
		name, err := s.cache.TemplateName(s.ctx, pool)
		require.NoError(s.t, err)
		assert.Equal(s.t, compute.TemplateRef{Project: "p", Region: "r", Name: "local"}, name)
		s.called("LIST")
	})
	run(t, "a resize stores the target, and a failed one drops it", func(s *stub) {
		_, _ = s.cache.TargetSize(s.ctx, pool)
		require.NoError(s.t, s.cache.Resize(s.ctx, pool, 5))
		size, _ := s.cache.TargetSize(s.ctx, pool)
		assert.Equal(s.t, 5, size)
		s.called("LIST RESIZE WAIT")
		s.failing = []string{"RESIZE"}
		require.Error(s.t, s.cache.Resize(s.ctx, pool, 6))
		size, _ = s.cache.TargetSize(s.ctx, pool)
		assert.Equal(s.t, 42, size)
		s.called("RESIZE LIST")
	})
}

func TestTemplateAndKubeEnv(t *testing.T) {
	version := func(s *stub, want, calls string) {
		s.t.Helper()
		env, err := s.cache.KubeEnv(s.ctx, pool)
		require.NoError(s.t, err)
		assert.Equal(s.t, KubeEnv{"VERSION": want}, env)
		s.called(calls)
	}
	run(t, "they hold while the name does", func(s *stub) {
		for _, calls := range []string{"LIST TPL", ""} {
			template, err := s.cache.Template(s.ctx, pool)
			require.NoError(s.t, err)
			assert.Equal(s.t, "v1", template.Name)
			s.called(calls)
		}
		version(s, "one", "")
		s.retemplate("v1")
		version(s, "one", "")
		s.retemplate("v2")
		version(s, "two", "TPL")
	})
	run(t, "a failure leaves the old ones", func(s *stub) {
		version(s, "one", "LIST TPL")
		s.retemplate("v2")
		s.failing = []string{"TPL"}
		_, err := s.cache.KubeEnv(s.ctx, pool)
		require.ErrorIs(s.t, err, errDown)
		s.called("TPL")
		s.retemplate("v1")
		version(s, "one", "")
	})
	run(t, "the name cannot be had", func(s *stub) {
		s.failing = []string{"LIST", "GET"}
		_, err := s.cache.Template(s.ctx, pool)
		require.ErrorIs(s.t, err, errDown)
		s.called("LIST GET")
	})
	run(t, "parts are missing", func(s *stub) {
		s.templates["bare"], s.templates["plain"] = &compute.InstanceProperties{}, &compute.InstanceProperties{Metadata: map[string]string{}}
		for name, problem := range map[string]string{"none": "no properties", "bare": "no metadata"} {
			s.retemplate(name)
			_, err := s.cache.KubeEnv(s.ctx, pool)
			require.ErrorContains(s.t, err, problem)
		}
		s.retemplate("plain")
		env, err := s.cache.KubeEnv(s.ctx, pool)
		require.NoError(s.t, err)
		assert.Empty(s.t, env)
	})
}

func TestMachineType(t *testing.T) {
	sized := func(s *stub, mig compute.Ref, cpus, memory int64, calls string) {
		s.t.Helper()
		machineType, err := s.cache.MachineType(s.ctx, mig)
		require.NoError(s.t, err)
		assert.Equal(s.t, []int64{cpus, memory}, []int64{machineType.GuestCpus, machineType.MemoryMb})
		s.called(calls)
	}
	run(t, "a custom one is parsed", func(s *stub) {
		s.retemplate("v2")
		sized(s, pool, 8, 2, "TPL")
	})
	run(t, "another is fetched once a zone", func(s *stub) {
		s.add(other, 1)
		s.add(pool.Sibling("second"), 1)
		sized(s, pool, 2, 3840, "LIST LIST TPL MT")
		sized(s, pool, 2, 3840, "")
		sized(s, pool.Sibling("second"), 2, 3840, "TPL")
		sized(s, other, 2, 3840, "TPL MT")
	})
	run(t, "a failure", func(s *stub) {
		s.failing = []string{"MT"}
		_, err := s.cache.MachineType(s.ctx, pool)
		require.ErrorIs(s.t, err, errDown)
		s.called("LIST TPL MT")
		assert.Equal(s.t, []compute.Ref{pool}, s.issues)
	})
}

func TestTemplateNode(t *testing.T) {
	const mib = 1 << 20
	machineType := &compute.MachineType{Name: "e2-standard-4", GuestCpus: 4, MemoryMb: 16384}
	properties := &compute.InstanceProperties{BootDiskSizeGb: 100, GuestAccelerators: []compute.Accelerator{
		{AcceleratorType: "nvidia-t4", AcceleratorCount: 2}, {AcceleratorType: "tpu", AcceleratorCount: 1},
	}}
	for name, env := range map[string]KubeEnv{
		"autoscaler variables": {"AUTOSCALER_ENV_VARS": "node_labels=team=a,kubernetes.io/os=x; node_taints=gpu=yes:NoSchedule; kube_reserved=cpu=80m,memory=2662Mi"},
		"fallbacks":            {"NODE_LABELS": "team=a", "NODE_TAINTS": "gpu=yes:NoSchedule", "KUBELET_TEST_ARGS": "--v=2 --kube-reserved=cpu=80m,memory=2662Mi --x"},
	} {
		node, err := buildNode("us-east1-b", properties, machineType, env)
		require.NoError(t, err, name)
		allocatable, gpus := node.Status.Allocatable, node.Status.Allocatable[GPU]
		assert.Equal(t, []int64{16019, 3920, 13257, 110, 2, 90 << 30}, []int64{
			node.Status.Capacity.Memory().Value() / mib, allocatable.Cpu().MilliValue(), allocatable.Memory().Value() / mib,
			allocatable.Pods().Value(), gpus.Value(), allocatable.StorageEphemeral().Value(),
		}, name)
		assert.Subset(t, node.Labels, map[string]string{"team": "a", corev1.LabelOSStable: "linux", corev1.LabelTopologyRegion: "us-east1"})
		assert.Equal(t, []corev1.Taint{{Key: "gpu", Value: "yes", Effect: corev1.TaintEffectNoSchedule}}, node.Spec.Taints)
	}
	node, err := buildNode("r-a", properties, machineType, nil)
	require.NoError(t, err)
	assert.Equal(t, node.Status.Capacity, node.Status.Allocatable, "with nothing reserved, not even eviction is taken off")
	_, err = buildNode("r-a", properties, machineType, KubeEnv{"AUTOSCALER_ENV_VARS": "os=plan9"})
	require.ErrorContains(t, err, "plan9")
}
