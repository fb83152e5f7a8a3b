//go:build conformance

package controllers

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	web     = "Deployment/web"
	db      = "StatefulSet/db"
	agent   = "DaemonSet/agent"
	service = `{spec: {selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}`
	// impatient pods leave a silent node after 10 s, not 300.
	impatient = `tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}]`
)

var plays = []play{
	{"rollout", 2, []step{
		{name: "create", do: all(workload(web, "replicas: 8, revisionHistoryLimit: 1", "", ""), create("Service/web", service))},
		{name: "roll", do: release(web, "v2", healthy)},
		{name: "stall", do: release(web, "v3", fitNowhere)},
		{name: "grow while stalled", do: patch(web, "replicas: 13")},
		{name: "shrink while stalled", do: patch(web, "replicas: 5")},
		{name: "roll back", do: release(web, "v2", healthy)},
	}},
	{"deadline", 1, []step{
		{name: "create", do: workload(web, "replicas: 5, progressDeadlineSeconds: 20, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 2}}", "", "")},
		{name: "time out", do: release(web, "v2", neverReady)},
		{name: "roll over", do: release(web, "v3", healthy)},
		{name: "pause", do: all(patch(web, "paused: true"), release(web, "v4", healthy), patch(web, "replicas: 3"))},
		{name: "resume", do: patch(web, "paused: false")},
	}},
	{"recreate", 1, []step{
		{name: "create", do: workload(web, "replicas: 3, strategy: {type: Recreate}", "", "")},
		{name: "replace", do: release(web, "v2", neverReady)},
		{name: "orphan", do: remove(web, metav1.DeletePropagationOrphan)},
		{name: "adopt", do: workload(web, "replicas: 2, strategy: {type: Recreate}", "", "")},
		{name: "delete", do: remove(web, metav1.DeletePropagationForeground)},
	}},
	{"stateful", 2, []step{
		{name: "create", do: workload(db, "replicas: 4, ordinals: {start: 1}", "", "")},
		{name: "roll to a partition", do: all(patch(db, "updateStrategy: {rollingUpdate: {partition: 2}}"), release(db, "v2", healthy))},
		{name: "shrink", do: patch(db, "replicas: 3")},
		{name: "stall", do: all(release(db, "v3", neverReady), patch(db, "updateStrategy: {rollingUpdate: {partition: 0}}"))},
		{name: "stay stuck", do: release(db, "v4", healthy)},
		{name: "delete", do: remove(db, metav1.DeletePropagationBackground)},
	}},
	{"daemons", 3, []step{
		{name: "create", do: workload(agent, "updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}", "", "")},
		{name: "stall", do: release(agent, "v2", neverReady)},
		{name: "roll over", do: release(agent, "v3", healthy)},
		{name: "add and taint", do: all(addNode(3), patch("Node/PLAY-0", "taints: [{key: a, effect: NoSchedule}]"), patch("Node/PLAY-1", "taints: [{key: b, effect: NoExecute}]"))},
		{name: "surge", do: all(patch("Node/PLAY-0", "taints: null"), patch(agent, "updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}"), release(agent, "v4", neverReady))},
	}},
	{"drain", 1, []step{
		{name: "create", do: all(
			workload(web, "replicas: 4", "", ""), create("PodDisruptionBudget/web", "{spec: {maxUnavailable: 30%, selector: {matchLabels: {app: web}}}}"),
			workload(db, "replicas: 2", "", ""), create("PodDisruptionBudget/db", "{spec: {minAvailable: 2, selector: {matchLabels: {app: db}}}}"),
		)},
		{name: "cordon", do: patch("Node/PLAY-0", "unschedulable: true")},
		{name: "evict", do: evictFromFirstNode},
		{name: "be refused", do: evictFromFirstNode},
		{name: "add room", do: addNode(1)},
		{name: "evict the rest", do: evictFromFirstNode},
	}},
	{"failure", 1, []step{
		{name: "create", do: all(workload(web, "replicas: 2", impatient, ""), workload(db, "", impatient, ""), workload(agent, "", "", ""), create("Service/web", service))},
		{name: "add room", do: addNode(1)},
		{name: "fail", do: powerFirstNode(false), timed: true},
		{name: "return", do: powerFirstNode(true)},
	}},
	{"loss", 1, []step{
		{name: "create", do: all(workload(web, "", impatient, ""), workload(db, "", impatient, ""))},
		{name: "add room", do: addNode(1)},
		{name: "fail", do: powerFirstNode(false)},
		{name: "put out of service", do: patch("Node/PLAY-0", `taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute},
			{key: node.kubernetes.io/unreachable, effect: NoExecute}, {key: node.kubernetes.io/unreachable, effect: NoSchedule}]`)},
	}},
	{"jobs", 1, []step{
		{name: "run", do: all(
			workload("Job/indexed", "completions: 5, parallelism: 2, completionMode: Indexed", "", "fleetsim.io/run-time: 1s"),
			workload("Job/failing", "backoffLimit: 1", "", `fleetsim.io/run-time: 1s, fleetsim.io/exit-code: "3"`),
			workload("Job/fatal", "podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [3]}}]}", "", `fleetsim.io/run-time: 1s, fleetsim.io/exit-code: "3"`),
			workload("Job/late", "activeDeadlineSeconds: 8, parallelism: 2", "", "fleetsim.io/run-time: 1h"),
			workload("Job/brief", "ttlSecondsAfterFinished: 2", "", "fleetsim.io/run-time: 1s"),
			workload("Job/held", "suspend: true", "", "fleetsim.io/run-time: 1h"),
		)},
		{name: "resume", do: patch("Job/held", "suspend: false")},
		{name: "suspend", do: patch("Job/held", "suspend: true")},
	}},
}
