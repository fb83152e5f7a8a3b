package compute

import (
	"fmt"
	"strings"
)

const baseURL = "https://www.googleapis.com/compute/v1/projects/"

// Ref names a zonal resource: a group, an instance, a machine type or an operation.
type Ref struct{ Project, Zone, Name string }

func (r Ref) String() string { return r.Zone + "/" + r.Name }

// Sibling names another resource in the same zone.
func (r Ref) Sibling(name string) Ref { return Ref{r.Project, r.Zone, name} }

// InstanceURL is the URL of the instance that r names.
func (r Ref) InstanceURL() string {
	return baseURL + r.Project + "/zones/" + r.Zone + "/instances/" + r.Name
}

// GroupURL is the URL of the instance group that r names.
func (r Ref) GroupURL() string {
	return baseURL + r.Project + "/zones/" + r.Zone + "/instanceGroups/" + r.Name
}

// ProviderID is how a Node refers to the instance that r names.
func (r Ref) ProviderID() string { return "gce://" + r.Project + "/" + r.Zone + "/" + r.Name }

// ParseProviderID reads gce://PROJECT/ZONE/NAME.
func ParseProviderID(id string) (Ref, bool) {
	path, isGCE := strings.CutPrefix(id, "gce://")
	parts := strings.Split(path, "/")
	if !isGCE || len(parts) != 3 {
		return Ref{}, false
	}
	return Ref{parts[0], parts[1], parts[2]}, true
}

// ParseZonal reads a URL or path that ends in projects/P/zones/Z/COLLECTION/NAME.
func ParseZonal(url, collection string) (Ref, bool) {
	_, path, _ := strings.Cut(url, "projects/")
	project, path, inZone := strings.Cut(path, "/zones/")
	zone, path, _ := strings.Cut(path, "/")
	found, name, _ := strings.Cut(path, "/")
	if !inZone || found != collection || name == "" || strings.Contains(name, "/") {
		return Ref{}, false
	}
	return Ref{project, zone, name}, true
}

// TemplateRef names an instance template. A global one has no Region.
type TemplateRef struct{ Project, Region, Name string }

// URL is how a group refers to the template.
func (r TemplateRef) URL() string {
	if r.Region == "" {
		return fmt.Sprintf("%s%s/global/instanceTemplates/%s", baseURL, r.Project, r.Name)
	}
	return fmt.Sprintf("%s%s/regions/%s/instanceTemplates/%s", baseURL, r.Project, r.Region, r.Name)
}

// Region is a zone without its last part, or empty if it has only one.
func Region(zone string) string { return zone[:max(0, strings.LastIndexByte(zone, '-'))] }
