package tenancy

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The kinds of entry about tenants, and about the pool's pods.
const (
	DemandArrived record.Kind = "tenant.demandArrived"
	Waiting       record.Kind = "tenant.waiting"
	Resumed       record.Kind = "tenant.resumed"
	GotPod        record.Kind = "tenant.gotPod"
	ReleasedPod   record.Kind = "tenant.releasedPod"
	LostPod       record.Kind = "tenant.lostPod"
	Scaled        record.Kind = "tenant.scaled"
	Paused        record.Kind = "tenant.paused"
	OOMKilled     record.Kind = "tenant.outOfMemory"
	PodMerged     record.Kind = "pool.merged"
	PodWithdrawn  record.Kind = "pool.withdrawn"
)

// journal turns the pool's decisions into entries and counts.
type journal struct{ *system }

func refOf(p *tenantpool.Pod) record.Ref { return record.Pod(p.Namespace, p.Name) }

func (j journal) Lent(loan tenantpool.Loan, first bool) {
	if t := j.byName[loan.Tenant.Name]; first && t.resume != "" {
		t.classifyResume(loan.Source)
	}
}

func (j journal) Assigned(loan tenantpool.Loan) {
	t := j.byName[loan.Tenant.Name]
	entry := record.Entry{Kind: GotPod, Subject: t.ref, Reason: string(loan.Source), Message: loan.Pod.Name + " at " + loan.Pod.DNSName()}
	switch loan.Source {
	case tenantpool.Cold:
		entry.Cause = refOf(loan.Pod)
	case tenantpool.Merged:
		t.account.merges.Add(1)
	case tenantpool.Shared:
		entry.Message += ", as a guest of " + loan.Pod.Tenants()[0]
		for _, a := range t.account.both() {
			a.shares.Add(1)
		}
	}
	if t.paused = false; t.resume != "" {
		entry.Kind, entry.Amounts = Resumed, []record.Amount{{Name: "waitMillis", Value: t.finishResume(loan.Source).Milliseconds()}}
	}
	j.Record(entry)
}

func (j journal) Waiting(tenant *tenantpool.Tenant, refusals []tenantpool.Refusal) {
	reasons := []string{"no pod is warm"}
	switch {
	case tenant.Isolated:
		reasons = append(reasons, "it is isolated")
	case !j.settings.Share.Enabled:
		reasons = append(reasons, "sharing is off")
	default:
		reasons[0] += ", and none may be shared"
	}
	for _, refusal := range refusals {
		reasons = append(reasons, refusal.String())
	}
	j.Record(record.Entry{Kind: Waiting, Subject: j.byName[tenant.Name].ref, Message: strings.Join(reasons, "; ")})
}

func (j journal) Released(loan tenantpool.Loan, why string) {
	if p := j.pods[loan.Pod.Name]; p != nil {
		p.released = append(p.released, loan.Tenant.Name)
	}
	j.Record(record.Entry{Kind: ReleasedPod, Subject: j.byName[loan.Tenant.Name].ref, Reason: why, Message: loan.Pod.Name})
}

func (j journal) Lost(loan tenantpool.Loan, why string) {
	entry := record.Entry{Kind: LostPod, Subject: j.byName[loan.Tenant.Name].ref, Cause: refOf(loan.Pod), Message: loan.Pod.Name + ": " + why}
	if p := j.pods[loan.Pod.Name]; p != nil && !j.Kube.Kubelet.IsUp(p.object.Spec.NodeName) {
		entry.Cause = record.Node(p.object.Spec.NodeName)
	}
	j.Record(entry)
}

func (j journal) Paused(name string) {
	t := j.byName[name]
	t.paused = true
	j.Record(record.Entry{Kind: Paused, Subject: t.ref, Message: "no tasks for " + j.settings.PauseAfter.String()})
}

func (j journal) Scaled(scaling tenantpool.Scaling) {
	use, reason := scaling.Use, "cpu"
	if use.OOMKills > 0 {
		reason = "oomKills"
	}
	percent := 100 * use.CPUMillis / (int64(scaling.Pods) * j.setup.Size[load.CPU])
	j.Record(record.Entry{
		Kind: Scaled, Subject: j.byName[scaling.Tenant].ref, Reason: reason,
		Message: fmt.Sprintf("from %d to %s, at %d%% of the CPU of %d", scaling.From, record.Counted(scaling.To, "pod"), percent, scaling.Pods),
		Amounts: []record.Amount{
			{Name: "cpuMillis", Value: use.CPUMillis},
			{Name: "requestUnits", Value: use.RequestUnits},
			{Name: "tasks", Value: use.Tasks},
			{Name: "oomKills", Value: use.OOMKills},
		},
	})
}

func (j journal) Merged(from, onto *tenantpool.Pod) {
	j.total.merges.Add(1)
	j.Record(record.Entry{
		Kind: PodMerged, Subject: refOf(from), Message: "its tenants move to " + onto.Name,
		Amounts: []record.Amount{{Name: "cpuMillis", Value: from.Window.MeanCPU()}, {Name: "otherCPUMillis", Value: onto.Window.MeanCPU()}},
	})
}

func (j journal) Troubled(p *tenantpool.Pod, why string) {
	j.Record(record.Entry{Kind: PodWithdrawn, Subject: refOf(p), Reason: p.State().String(), Message: why})
}

// Stocked keeps a pod made much later from passing for an evicted one's replacement.
func (j journal) Stocked() {
	j.satisfied(j.now() - j.World.Scenario.Backends.Kubernetes.CacheLag.Std())
}

// CreateFailed leaves out injected faults, which the scenario has asked for.
func (j journal) CreateFailed(err error) {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err) {
		// The pod's name comes first, and differs each time.
		message := err.Error()
		if _, cause, named := strings.Cut(message, ": "); named {
			message = cause
		}
		j.Warn("the tenant pool could not create a pod: %s", message)
	}
}
