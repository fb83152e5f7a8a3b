package tidb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/sim/record"
)

// mostAlike is how many findings of one sort are spelled out; the tables have the rest.
const mostAlike = 3

func (s *system) findings(outcomes []outcome, holds []*hold) []string {
	if len(outcomes) == 0 {
		return nil
	}
	var findings []string
	for _, describe := range []func(outcome) []string{quorumFindings, storeFindings, exposureFindings, capFindings, s.ruleFindings} {
		var alike []string
		for _, o := range outcomes {
			alike = append(alike, describe(o)...)
		}
		findings = append(findings, firstFew(alike)...)
	}
	findings = slices.Concat(findings, firstFew(lockFindings(holds)), firstFew(s.stepFindings()))
	return append(findings, "Data placement inside TiKV is not simulated: quorum is PD's, and stores are only counted.")
}

func firstFew(alike []string) []string {
	if len(alike) <= mostAlike+1 {
		return alike
	}
	return append(alike[:mostAlike], fmt.Sprintf("%d more are like these.", len(alike)-mostAlike))
}

func sentence(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func quorumFindings(o outcome) []string {
	lasted := record.FormatSeconds(o.seconds)
	switch {
	case o.cluster.Spec.PD == nil:
		return sentence("TidbCluster %s has no PD of its own, so its quorum is not judged.", o.key)
	case !o.hadQuorum:
		return sentence("TidbCluster %s never had PD quorum: %d of %d members are up.", o.key, o.up, max(o.members, int(o.cluster.Spec.PD.Replicas)))
	case o.firstLoss != nil && !o.quorum.Value():
		return sentence("TidbCluster %s lost PD quorum at %s and ends without it, after %s in all: %d of %d members are up.",
			o.key, record.FormatSeconds(o.firstLoss.Seconds()), lasted, o.up, o.members)
	case o.firstLoss != nil:
		return sentence("TidbCluster %s lost PD quorum at %s, and was without it for %s in all.", o.key, record.FormatSeconds(o.firstLoss.Seconds()), lasted)
	case o.seconds > 0:
		return sentence("TidbCluster %s took %s to reach PD quorum, and then kept it.", o.key, lasted)
	default:
		return sentence("TidbCluster %s kept PD quorum throughout; %d of %d members are up.", o.key, o.up, o.members)
	}
}

func storeFindings(o outcome) []string {
	switch {
	case o.mostDomainsDown > 1:
		return sentence("%s had up to %d TiKV stores down, in up to %d domains at once, so some data may have had no majority; %d are down at the end.",
			o.key, o.mostStoresDown, o.mostDomainsDown, o.storesDown.Value())
	case o.mostStoresDown > 0:
		return sentence("%s had TiKV stores down in one domain at a time: at most %d, and %d at the end.", o.key, o.mostStoresDown, o.storesDown.Value())
	default:
		return nil
	}
}

func exposureFindings(o outcome) []string {
	if !o.quorum.Value() || o.members == 0 {
		return nil
	}
	var risks []string
	for _, key := range o.keys {
		if fatal := o.fatal[key]; len(fatal) > 0 {
			risks = append(risks, fmt.Sprintf("%s (%s)", strings.Join(fatal, " or "), key))
		}
	}
	if len(risks) == 0 {
		return sentence("As it ends, %s would keep PD's majority after losing any one domain (%s).", o.key, strings.Join(o.keys, " or "))
	}
	return sentence("As it ends, %s would lose PD's majority with any one of %s.", o.key, strings.Join(risks, ", or "))
}

func capFindings(o outcome) []string {
	var findings []string
	for _, pod := range o.pods {
		for _, condition := range pod.Status.Conditions {
			_, refusal, refused := strings.Cut(condition.Message, "(unable to schedule to topology: ")
			if condition.Type == corev1.PodScheduled && pod.Spec.NodeName == "" && refused {
				counts, rest, _ := strings.Cut(refusal, ", max pods per topology: ")
				limit, _, _ := strings.Cut(rest, ")")
				findings = append(findings, fmt.Sprintf("The HA rule keeps %s/%s Pending until there is room in a domain under the cap of %s: %s.",
					pod.Namespace, pod.Name, limit, counts))
			}
		}
	}
	return findings
}

func (s *system) ruleFindings(o outcome) []string {
	off := strings.Join(s.ruleOff(o.cluster), " and ")
	switch {
	case off == "":
		return nil
	case s.rule.Off():
		return sentence("The HA rule is off for %s: controllers.haPlacement.enabled is false.", o.key)
	default:
		return sentence("The HA rule is off for %s of %s, whose schedulerName is not tidb-scheduler.", off, o.key)
	}
}

func lockFindings(holds []*hold) []string {
	var findings []string
	for _, h := range holds {
		if !h.released && len(h.blocked) > 0 {
			findings = append(findings, fmt.Sprintf("%s/%s has held the scheduling lock for %s, which blocks %s.", h.Cluster.Namespace, h.holder,
				record.FormatSeconds((h.until-h.since).Seconds()), strings.Join(slices.Sorted(maps.Keys(h.blocked)), ", ")))
		}
	}
	return findings
}

func (s *system) stepFindings() []string {
	var findings []string
	// The operator refuses anew after a restart, or when the reason returns.
	told := map[tidbcluster.Decision]bool{}
	for _, step := range s.steps {
		at := record.FormatSeconds(step.at.Seconds())
		if step.Step == tidbcluster.FailureRecorded {
			findings = append(findings, fmt.Sprintf("%s/%s failed over at %s: %s.", step.Cluster.Namespace, step.Pod, at, step.Message))
		} else if step.Step == tidbcluster.Refused && step.Pod != "" && !told[step.Decision] {
			told[step.Decision] = true
			findings = append(findings, fmt.Sprintf("In %s at %s, %s.", step.Cluster, at, step.Message))
		}
	}
	return findings
}
