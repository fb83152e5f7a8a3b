package multicluster

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	mcs "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
)

// Like the SDK's, these answers share nothing with each other.
func answer(instances []*instance) (summaries []types.HttpInstanceSummary) {
	for _, one := range instances {
		one.cluster, one.importType = "east", mcs.ClusterSetIP
		summaries = append(summaries, types.HttpInstanceSummary{InstanceId: new(one.address), Attributes: one.attributes()})
	}
	return summaries
}

func TestAListingSharesWhatHasNotChanged(t *testing.T) {
	var p parser
	first := p.update(nil, answer(span(0, 4)))
	assert.Same(t, first, p.update(first, answer(span(0, 4))))

	later := span(1, 5)
	later[1].ready = false
	summaries := answer(later)
	summaries[2].Attributes[attributeReady] = "unreadable"
	second := p.update(first, summaries)

	require.Len(t, second.instances, 3)
	assert.Same(t, first.instances[1], second.instances[0])
	assert.Equal(t, later[1].endpoint, second.instances[1].endpoint)
	assert.Equal(t, later[3].endpoint, second.instances[2].endpoint)
	assert.Len(t, first.from("east"), 4)
	assert.Empty(t, second.from("west"))
}
