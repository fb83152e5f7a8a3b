package clusterset

import (
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// The entries of the record.
const (
	serviceExported record.Kind = "multicluster.exported"
	importUpdated   record.Kind = "multicluster.imported"
	importRemoved   record.Kind = "multicluster.removed"
	problemMet      record.Kind = "multicluster.problem"
)

// journal turns what a cluster's controller says into entries, warnings and counts.
// It is the multicluster.Observer, and outlives restarts.
type journal struct {
	cluster      *world.Cluster
	problems     map[problemKey]*problem
	ordered      []*problem
	longestRound time.Duration
}

type problemKey struct {
	reason  multicluster.Reason
	service multicluster.Key
}

type problem struct {
	problemKey
	count       int
	first, last time.Duration
	latest      error
}

func newJournal(c *world.Cluster) *journal {
	j := &journal{cluster: c, problems: map[problemKey]*problem{}}
	c.Figures.At("multicluster", "maxRoundSeconds").Maximum(func() (float64, error) { return j.longestRound.Seconds(), nil })
	return j
}

func refTo(service multicluster.Key) record.Ref {
	switch {
	case service.Namespace == "":
		return "controller/" + controllerName
	case service.Name == "":
		return record.Ref("namespace/" + service.Namespace)
	default:
		return record.Ref("service/" + service.String())
	}
}

func (j *journal) Exported(service multicluster.Key, registered, deregistered int) {
	j.cluster.Record(record.Entry{Kind: serviceExported, Subject: refTo(service), Amounts: []record.Amount{
		{Name: "registered", Value: int64(registered)}, {Name: "deregistered", Value: int64(deregistered)},
	}})
}

func (j *journal) Imported(service multicluster.Key, clusters []string, endpoints int) {
	if len(clusters) == 0 {
		j.cluster.Record(record.Entry{Kind: importRemoved, Subject: refTo(service), Message: "no cluster exports it"})
		return
	}
	j.cluster.Record(record.Entry{
		Kind: importUpdated, Subject: refTo(service), Message: "from " + strings.Join(clusters, ", "),
		Amounts: []record.Amount{{Name: "endpoints", Value: int64(endpoints)}},
	})
}

func (j *journal) Problem(reason multicluster.Reason, service multicluster.Key, err error) {
	key, now := problemKey{reason, service}, j.cluster.World.Kernel.Elapsed()
	p := j.problems[key]
	if p == nil {
		p = &problem{problemKey: key, first: now}
		j.problems[key], j.ordered = p, append(j.ordered, p)
		j.cluster.Record(record.Entry{Kind: problemMet, Subject: refTo(service), Reason: string(reason), Message: err.Error()})
		j.warn(key, err)
	}
	p.count, p.last, p.latest = p.count+1, now, err
}

// warn leaves out failed calls, which are tried again and only counted.
func (j *journal) warn(p problemKey, err error) {
	switch p.reason {
	case multicluster.ExportFailed, multicluster.ImportFailed:
	case multicluster.NoProperties:
		j.cluster.Warn("%v", err)
	case multicluster.QuotaExceeded:
		j.cluster.Warn("service %s is not exported in full, because it is over a Cloud Map quota: %v", p.service, err)
	default:
		j.cluster.Warn("service %s: %v", p.service, err)
	}
}

func (j *journal) RoundEnded(took time.Duration) { j.longestRound = max(j.longestRound, took) }
