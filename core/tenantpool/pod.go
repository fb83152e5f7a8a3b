package tenantpool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is where a pod is in its life.
type State uint8

// The states.
const (
	Pending State = iota
	Unassigned
	Running
	Sharing
	ReadyUnassign
	Unassigning
	LogicalError
	NeedDelete
	Deleted
)

func (s State) String() string {
	return [...]string{
		"pending", "unassigned", "running", "sharing", "ready_unassign", "unassigning", "logical_error", "need_delete", "deleted",
	}[s]
}

// Usable tells whether a pod in this state serves tenants.
func (s State) Usable() bool { return s == Running || s == Sharing }

// Pod is the pool's account of one compute pod. An event that its state does not
// allow is an error, and changes nothing.
type Pod struct {
	Namespace, Name string
	// Window starts empty when a main tenant takes the pod.
	Window Window

	ip        string
	cpuMillis int64
	state     State
	// tenants are in the order they came, so the first is the main one.
	tenants                            []string
	lastShare, lastMerge, pendingSince time.Time
}

// newPod returns a pod that is pending if it has no IP, and else unassigned.
func newPod(namespace, name, ip string, cpuMillis int64, window Window, created time.Time) *Pod {
	p := &Pod{Namespace: namespace, Name: name, Window: window, ip: ip, cpuMillis: cpuMillis, lastShare: created, lastMerge: created}
	if ip == "" {
		p.pendingSince = created
	} else {
		p.state = Unassigned
	}
	return p
}

// State is the pod's present state.
func (p *Pod) State() State { return p.state }

// DNSName is the pod's name in the cluster's DNS, or empty while it has no IP.
func (p *Pod) DNSName() string {
	if p.ip == "" {
		return ""
	}
	return strings.ReplaceAll(p.ip, ".", "-") + "." + p.Namespace + ".pod.cluster.local"
}

// Tenants lists the main tenant and then the guests, the longest-standing first. It is read-only.
func (p *Pod) Tenants() []string { return p.tenants }

// PendingSince is zero unless the pod is pending.
func (p *Pod) PendingSince() time.Time { return p.pendingSince }

// setIP takes an address in any state, and makes a pending pod unassigned.
func (p *Pod) setIP(ip string) error {
	if ip == "" {
		return errors.New("the IP is empty")
	}
	if p.ip = ip; p.state == Pending {
		p.state, p.pendingSince = Unassigned, time.Time{}
	}
	return nil
}

// take makes a tenant the main one of a free pod, or a guest of a usable one.
func (p *Pod) take(tenant string, now time.Time) error {
	switch {
	case tenant == "":
		return errors.New("the tenant's name is empty")
	case slices.Contains(p.tenants, tenant):
		return fmt.Errorf("tenant %s is already on pod %s", tenant, p.Name)
	case p.state.Usable():
		p.state, p.lastShare = Sharing, now
	case p.state == Unassigned || p.state == ReadyUnassign:
		p.state = Running
		p.Window.reset()
	default:
		return p.refuse("be taken")
	}
	p.tenants = append(p.tenants, tenant)
	return nil
}

// Release removes the tenant. If that is the main one, the longest-standing guest follows it.
func (p *Pod) Release(tenant string) error {
	at := slices.Index(p.tenants, tenant)
	if at < 0 {
		return fmt.Errorf("tenant %q is not on pod %s", tenant, p.Name)
	}
	switch p.tenants = slices.Delete(p.tenants, at, at+1); len(p.tenants) {
	case 0:
		p.leaveService(ReadyUnassign)
	case 1:
		p.state = Running
	}
	return nil
}

// startUnassign notes that the call to clear the pod is under way.
func (p *Pod) startUnassign() error {
	if p.state != ReadyUnassign && p.state != LogicalError {
		return p.refuse("start unassigning")
	}
	p.state = Unassigning
	return nil
}

// finishUnassign notes that the call has succeeded.
func (p *Pod) finishUnassign() error {
	if p.state != Unassigning {
		return p.refuse("finish unassigning")
	}
	p.state = Unassigned
	return nil
}

// goPending takes the pod out of service until its IP arrives again. A repeat keeps the first time.
func (p *Pod) goPending(now time.Time) error {
	if p.state == Pending {
		return nil
	}
	err := p.breakOff(Pending)
	if err == nil {
		p.pendingSince = now
	}
	return err
}

// markInconsistent notes that the pod's supervisor may not hold what the pool thinks.
func (p *Pod) markInconsistent() error { return p.breakOff(LogicalError) }

// condemn gives the pod up.
func (p *Pod) condemn() error { return p.breakOff(NeedDelete) }

// markDeleted is final.
func (p *Pod) markDeleted() { p.leaveService(Deleted) }

func (p *Pod) breakOff(next State) error {
	if p.state == Deleted {
		return p.refuse("become " + next.String())
	}
	p.leaveService(next)
	return nil
}

func (p *Pod) leaveService(next State) {
	p.state, p.tenants, p.pendingSince = next, nil, time.Time{}
	p.Window.reset()
}

func (p *Pod) refuse(event string) error {
	return fmt.Errorf("pod %s is %v, so it cannot %s", p.Name, p.state, event)
}
