package manifests

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
)

type content = map[string]any

// upgrade rewrites an object whose old version meant something else by its fields.
func upgrade(text []byte, h header) ([]byte, error) {
	var change func(spec content)
	switch old := strings.Contains(h.apiVersion, "beta"); {
	case h.apiVersion == "autoscaling/v1":
		change = apiserver.UpgradeCPUTarget
	case h.apiVersion == "autoscaling/v2beta1":
		change = upgradeMetrics
	case h.apiVersion == "policy/v1beta1" && h.kind == "PodDisruptionBudget":
		change = upgradeBudget
	case old && current[h.kind] == "apps/v1" && !strings.Contains(h.apiVersion, "."):
		change = upgradeSelector
	default:
		return text, nil
	}
	var obj content
	if err := kjson.Unmarshal(text, &obj); err != nil {
		return nil, err
	}
	if spec, ok := obj["spec"].(content); ok {
		change(spec)
	}
	return json.Marshal(obj)
}

// upgradeSelector writes out what used to be the default.
func upgradeSelector(spec content) {
	if labels, found, _ := unstructured.NestedFieldNoCopy(spec, "template", "metadata", "labels"); found && spec["selector"] == nil {
		spec["selector"] = content{"matchLabels": labels}
	}
	delete(spec, "templateGeneration")
}

// upgradeBudget keeps an empty selector from matching every pod: it matched none.
func upgradeBudget(spec content) {
	selector, _ := spec["selector"].(content)
	labels, _ := selector["matchLabels"].(content)
	expressions, _ := selector["matchExpressions"].([]any)
	if len(labels)+len(expressions) == 0 {
		delete(spec, "selector")
	}
}

func upgradeMetrics(spec content) {
	metrics, _ := spec["metrics"].([]any)
	for _, entry := range metrics {
		metric, _ := entry.(content)
		for _, member := range metric {
			if from, ok := member.(content); ok {
				upgradeMetric(from)
			}
		}
	}
}

func upgradeMetric(from content) {
	if name, ok := from["metricName"]; ok {
		from["metric"] = content{"name": name}
		delete(from, "metricName")
	}
	if object, ok := from["target"]; ok {
		from["describedObject"] = object
	}
	for _, target := range [][3]string{
		{"targetValue", "Value", "value"},
		{"targetAverageValue", "AverageValue", "averageValue"},
		{"targetAverageUtilization", "Utilization", "averageUtilization"},
	} {
		if old, kind, key := target[0], target[1], target[2]; from[old] != nil {
			from["target"] = content{"type": kind, key: from[old]}
			delete(from, old)
		}
	}
}
