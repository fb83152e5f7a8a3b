package tidbapi

import (
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateSpec finds what the resource's schema or the operator would refuse.
func (c *TidbCluster) ValidateSpec() field.ErrorList {
	var problems field.ErrorList
	for _, component := range Components {
		spec, path := c.SpecOf(component), field.NewPath("spec", string(component))
		if spec == nil {
			continue
		}
		problems = append(problems, apivalidation.ValidateNonnegativeField(int64(spec.Replicas), path.Child("replicas"))...)
		if spec.MaxFailoverCount != nil {
			problems = append(problems, apivalidation.ValidateNonnegativeField(int64(*spec.MaxFailoverCount), path.Child("maxFailoverCount"))...)
		}
		for i, volume := range spec.StorageVolumes {
			if _, err := resource.ParseQuantity(volume.StorageSize); err != nil {
				size := path.Child("storageVolumes").Index(i).Child("storageSize")
				problems = append(problems, field.Invalid(size, volume.StorageSize, "must be a quantity such as 10Gi"))
			}
		}
	}
	return problems
}
