package scenarios

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Cluster is one of several. Controller sections that it lacks come from the top
// level of the scenario.
type Cluster struct {
	Pos  `json:"-"`
	Name string `json:"name" required:"true"`
	Contents
}

// Validate refuses a name that could not be a cluster's id.
func (c *Cluster) Validate() error {
	if problems := validation.IsDNS1123Subdomain(c.Name); len(problems) > 0 {
		return c.Errorf("cluster name %q: %s", c.Name, strings.Join(problems, "; "))
	}
	return nil
}

// AllClusters lists the clusters of a run. Without a clusters section there is
// one, which has no name.
func (s *Scenario) AllClusters() []Cluster {
	if len(s.Clusters) == 0 {
		return []Cluster{{Pos: s.Pos, Contents: s.Contents}}
	}
	clusters := append([]Cluster(nil), s.Clusters...)
	shared := reflect.ValueOf(s.Controllers)
	for i := range clusters {
		own := reflect.ValueOf(&clusters[i].Controllers).Elem()
		for field := range own.NumField() {
			if own.Field(field).IsNil() {
				own.Field(field).Set(shared.Field(field))
			}
		}
	}
	return clusters
}

// ClusterNames lists the names under clusters.
func (s *Scenario) ClusterNames() []string {
	names := make([]string, len(s.Clusters))
	for i, cluster := range s.Clusters {
		names[i] = cluster.Name
	}
	return names
}

func (s *Scenario) validateClusters() error {
	if len(s.Clusters) == 0 {
		return nil
	}
	contents := reflect.ValueOf(s.Contents)
	for _, field := range fieldsOf(contents.Type()).ordered {
		if value := contents.FieldByIndex(field.index); value.Kind() == reflect.Slice && value.Len() > 0 {
			return s.Clusters[0].Errorf("with clusters, %s belong to a cluster; move them into its entry", field.key)
		}
	}
	return nil
}
