package tenancy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/scenarios/traces/table"
	"github.com/fleetsim/fleetsim/sim/record"
)

// player gives a tenant its own curve of one resource.
type player func(tenant string) (*traces.Curve, error)

// family is a tenant before it is copied.
type family struct {
	name    string
	players [load.Resources]player
}

func (s *system) addTenants(library *traces.Library) error {
	for i := range s.Spec.Tenants {
		spec := &s.Spec.Tenants[i]
		if err := s.addPopulation(spec, library); err != nil {
			return spec.Wrap(err)
		}
	}
	return nil
}

func (s *system) addPopulation(spec *scenarios.Tenant, library *traces.Library) error {
	families, err := s.familiesOf(spec, library)
	if err != nil {
		return err
	}
	if limit := s.World.Scenario.Limits.Objects; spec.Copies > (limit-len(s.tenants))/len(families)/max(1, spec.MinPods) {
		return fmt.Errorf("the tenants' minPods add up to more than the limit of %d objects; raise limits.objects if that is meant", limit)
	}
	sizes := skewedSizes(spec.Copies, spec.Skew)
	for _, f := range families {
		for n, size := range sizes {
			name := f.name
			if spec.Copies > 1 {
				name += "-" + strconv.Itoa(n)
			}
			if err := s.addTenant(spec, name, f, size); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *system) familiesOf(spec *scenarios.Tenant, library *traces.Library) (families []family, err error) {
	var memory player
	if spec.Memory != nil {
		if s.setup.Size[load.Memory] == 0 {
			return nil, errors.New("a tenant's memory is measured against the pod's; set controllers.tenantPool.pod.memory")
		}
		if memory, err = s.playerOf(spec.Memory, load.Memory, library); err != nil {
			return nil, err
		}
	}
	if spec.Requests == nil {
		cpu, err := s.playerOf(spec.Demand, load.CPU, library)
		return []family{{spec.Name, [...]player{cpu, memory}}}, err
	}
	logs, err := library.Requests(spec.Requests)
	for _, log := range logs {
		cpu := func(string) (*traces.Curve, error) { return log.Curve, nil }
		families = append(families, family{cmp.Or(log.Values[0], spec.Name), [...]player{cpu, memory}})
	}
	return families, err
}

func (s *system) playerOf(spec *scenarios.Trace, r load.Resource, library *traces.Library) (player, error) {
	trace, err := library.Load(spec, [...]table.Measure{table.Cores, table.Bytes}[r])
	return func(tenant string) (*traces.Curve, error) {
		curve, err := trace.Curve(s.Draws, tenant)
		if err == nil && trace.Relative {
			curve = curve.Scaled(float64(s.setup.Size[r]) / float64(units.Whole))
		}
		return curve, err
	}, err
}

// skewedSizes follow Zipf's law and have a mean of 1. They are rounded, as the last
// bit of math.Pow differs between CPUs.
func skewedSizes(n int, skew float64) []float64 {
	sizes, sum := make([]float64, n), 0.0
	for i := range sizes {
		sizes[i] = math.Round(math.Pow(float64(i+1), -skew) * 1e9)
		sum += sizes[i]
	}
	for i := range sizes {
		sizes[i] = sizes[i] * float64(n) / sum
	}
	return sizes
}

func (s *system) addTenant(spec *scenarios.Tenant, name string, f family, size float64) error {
	if other := s.byName[name]; other != nil {
		return fmt.Errorf("tenants: duplicate name %q, which the entry at %v also makes", name, other.spec.Pos)
	}
	t := &tenant{system: s, spec: spec, name: name, ref: record.Ref("tenant/" + name), account: s.accounts.At(name)}
	t.account.parent, t.account.unfinished = s.total, t.waitSoFar
	for r, play := range f.players {
		if play != nil {
			curve, err := play(name)
			if err != nil {
				return err
			}
			t.curves[r] = curve.Scaled(size)
		}
	}
	s.tenants, s.byName[name] = append(s.tenants, t), t
	s.setup.Tenants = append(s.setup.Tenants, tenantpool.Tenant{
		Name: name, MinPods: spec.MinPods, MaxPods: spec.MaxPods, Isolated: spec.Isolated,
		PD: cmp.Or(spec.PD, name+"-pd:2379"), Version: spec.Version,
	})
	return nil
}
