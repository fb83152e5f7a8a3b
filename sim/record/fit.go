package record

// Fit says how many more copies of a pod a cluster has room for.
type Fit struct {
	Count int `json:"count"`
	// Message is the scheduler's refusal of the next copy.
	Message string `json:"message"`
	// Pod is KIND/NS/NAME of the pod, or of the workload whose template it is.
	Pod string `json:"pod"`
	// Requests are what one copy takes of a node, as Kubernetes quantities.
	Requests  map[string]string `json:"requests"`
	AtSeconds float64           `json:"atSeconds"`
	// Nodes are those that take a copy, the one that takes most first.
	Nodes    []FitNode `json:"nodes"`
	Warnings []string  `json:"warnings"`
	Ignored  []Note    `json:"ignored"`
	Assumed  []Note    `json:"assumed"`
}

// FitNode is a node, and the copies that it takes.
type FitNode struct {
	Name  string `json:"name"`
	Pool  string `json:"pool,omitempty"`
	Zone  string `json:"zone,omitempty"`
	Count int    `json:"count"`
}
