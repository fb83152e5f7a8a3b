package scenarios

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Workload is shorthand for a Deployment, StatefulSet, DaemonSet or Job whose pods
// have one container and the label app=NAME.
type Workload struct {
	Pos       `json:"-"`
	Name      string `json:"name" required:"true"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind" enum:"Deployment,StatefulSet,DaemonSet,Job"`
	// Replicas defaults to 1. For a Job it is the parallelism and the completions.
	Replicas *int `json:"replicas"`
	// CPU and Memory are the container's requests.
	CPU    *resource.Quantity `json:"cpu"`
	Memory *resource.Quantity `json:"memory"`
	// Pool keeps the pods on that pool's nodes, whose taints they tolerate.
	Pool string `json:"pool"`
	// Copies above 1 makes that many workloads: NAME-0, NAME-1 and so on.
	Copies int `json:"copies"`
	// Labels and Annotations are the pods'.
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	// PodSpec is merged over the generated one.
	PodSpec Raw `json:"podSpec"`
}

// SetDefaults makes one Deployment in the default namespace.
func (w *Workload) SetDefaults() { w.Namespace, w.Kind, w.Copies = "default", "Deployment", 1 }

// Validate refuses what Kubernetes would, in the shorthand's own words.
func (w *Workload) Validate() error {
	if problems := validation.IsDNS1123Subdomain(w.Name); len(problems) > 0 {
		return fmt.Errorf("name %q: %s", w.Name, strings.Join(problems, "; "))
	}
	if err := checkPodMemory(w.Memory); err != nil {
		return err
	}
	if w.Replicas == nil {
		return nil
	}
	if w.Kind == "DaemonSet" {
		return errors.New("a DaemonSet has one pod a node, so it takes no replicas")
	}
	return checkReplicas(*w.Replicas)
}

func checkPodMemory(memory *resource.Quantity) error {
	if memory != nil && !memory.IsZero() && memory.Value() < compute.MiB {
		return fmt.Errorf("a memory of %s is under 1Mi, as a plain number is bytes and m is thousandths; write it like 512Mi", memory)
	}
	return nil
}

func checkReplicas(replicas int) error {
	if replicas > math.MaxInt32 {
		return fmt.Errorf("%d replicas are more than Kubernetes can count", replicas)
	}
	return nil
}

// Apply creates or updates objects as kubectl apply would.
type Apply struct {
	Manifests []Path `json:"manifests"`
	Objects   []Raw  `json:"objects"`
	// Namespace is for the objects that name none.
	Namespace string `json:"namespace"`
}

// Validate wants something to apply.
func (a *Apply) Validate() error {
	if len(a.Manifests)+len(a.Objects) == 0 {
		return errors.New("give it manifests or objects")
	}
	return nil
}

// Delete deletes one object, and what it owns.
type Delete struct {
	// Kind may be written as kubectl takes it: Deployment, deployments or deploy.
	Kind      string `json:"kind" required:"true"`
	Namespace string `json:"namespace"`
	Name      string `json:"name" required:"true"`
}

// Scale sets the replicas of a workload.
type Scale struct {
	// Workload is [[KIND/]NS/]NAME. A TiDB component is NS/CLUSTER-tikv.
	Workload string `json:"workload" required:"true"`
	Replicas int    `json:"replicas" required:"true"`
}

// Validate refuses a count that the API could not hold.
func (s *Scale) Validate() error { return checkReplicas(s.Replicas) }
