package tenancy_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
	"github.com/fleetsim/fleetsim/sim/internal/runtest"
)

func TestARequestLogMakesATenantOfEachCustomer(t *testing.T) {
	runtest.Run(t, roomy+`
tenants: [{name: log, requests: {file: requests.csv, tenant: customer, duration: {column: millis, scale: 1ms}, cpu: 2}}]
expect:
  - {that: 'tenants.byName["acme"].offeredCoreSeconds > 15.999 && tenants.byName["acme"].offeredCoreSeconds < 16.001'}
  - {that: 'tenants.byName["globex"].offeredCoreSeconds == 6 && tenants.unservedCoreSeconds == 4'}
  - {at: 4m59s, that: tenants.resumes.total == 1}
  - {at: 5m, that: tenants.resumes.total == 2}
`)
	runtest.Run(t, roomy+`
tenants: [{name: log, requests: {file: requests.csv, duration: 10s}}]
expect: [{that: 'tenants.byName["log"].offeredCoreSeconds == 40'}]
`)
}

func TestSkewedSizesKeepTheirMean(t *testing.T) {
	r := runtest.Run(t, roomy+"tenants: [{name: a, copies: 3, skew: 1, demand: 1.1}]")
	// 1 : 1/2 : 1/3 of 3.3 cores.
	for name, cores := range map[string]float64{"a-0": 1.8, "a-1": 0.9, "a-2": 0.6} {
		assert.InDelta(t, cores*3600, r.Number("tenants", "byName", name, "offeredCoreSeconds"), 1e-6)
	}
}

func TestPublicDataDrivesTenants(t *testing.T) {
	for tenant, c := range map[string]struct {
		duration    string
		coreSeconds float64
	}{
		// 15,853 rows of 300 s with a mean of 0.3596; and 245,896 tokens.
		fmt.Sprintf("demand: {file: %q}", sharedtest.Path(t, "data/metrics/nab/Twitter_volume_CVS.csv")): {"4755900s", 15853 * 300 * 0.3596},
		fmt.Sprintf("requests: {file: %q, duration: {column: GeneratedTokens, scale: 50ms}}",
			sharedtest.Path(t, "data/metrics/azure-llm/AzureLLMInferenceTrace_code.csv")): {"2h", 245896 * 0.05},
	} {
		r := runtest.Run(t, roomy+"tenants: [{name: a, "+tenant+"}]", "duration="+c.duration)
		assert.InEpsilon(t, c.coreSeconds, r.Number("tenants", "servedCoreSeconds")+r.Number("tenants", "unservedCoreSeconds"), 2e-4)
	}
}

func TestImpossibleSettingsAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"tenants: [{name: a, minPods: 5, demand: 1}]":                        "minPods (5) is above maxPods (4)",
		"tenants: [{name: a, demand: 1}, {name: a, demand: 2}]":              `duplicate name "a"`,
		"tenants: [{name: a, copies: 2, demand: 1}, {name: a-1, demand: 2}]": `duplicate name "a-1"`,
		"tenants: [{name: a}]":                                                                "give either demand",
		"tenants: [{name: a, demand: 1, copies: 2000000}]":                                    "limits.objects",
		"tenants: [{name: a, demand: 2000000}]":                                               "over a million cores",
		"tenants: [{name: a, demand: 1, memory: 1Gi}]":                                        "tenantPool.pod.memory",
		"tenants: [{name: a, requests: {file: requests.csv}}]":                                "duration is required",
		"tenants: [{name: a, requests: {file: requests.csv, duration: 1s, tenant: custmer}}]": `"customer"`,
		"controllers: {tenantPool: {pod: {pool: d}}}":                                         `unknown pool "d"`,
		"controllers: {tenantPool: {pod: {cpu: 0}}}":                                          "cpu must be above 0",
		"controllers: {tenantPool: {pod: {podSpec: {priorityClassName: x}}}}":                 "PriorityClass",
		"controllers: {tenantPool: {scale: {low: 0.9}}}":                                      "scale.low (90%) must be below",
		"controllers: {tenantPool: {window: 5s}}":                                             "must hold from 1",
	} {
		_, err := runtest.Try(t, roomy+text)
		require.ErrorContains(t, err, cause, text)
		assert.Regexp(t, `scenario.yaml:4|requests.csv:1`, err.Error())
	}
}

func TestAPodThatCannotRunIsWarnedOf(t *testing.T) {
	for pod, cause := range map[string]string{
		"{cpu: 33}":                             "fits no node pool: it requests 33 CPU",
		"{podSpec: {nodeSelector: {gpu: yes}}}": "no pod of the tenant pool was ever scheduled",
	} {
		r := runtest.Run(t, roomy+"controllers: {tenantPool: {pod: "+pod+"}}")
		assert.Contains(t, r.Warnings(), cause)
	}
}
