package compute

// InstanceGroupManager is a zonal managed instance group (MIG).
type InstanceGroupManager struct {
	Name             string
	TargetSize       int
	BaseInstanceName string
	// InstanceTemplate is a URL, global or regional.
	InstanceTemplate            string
	ListManagedInstancesResults PagingMode
	Status                      GroupStatus
	CurrentActions              *ActionCounts
}

// PagingMode says whether ListManagedInstances obeys Paging.
type PagingMode string

// The paging modes.
const (
	Pageless  PagingMode = "PAGELESS"
	Paginated PagingMode = "PAGINATED"
)

// GroupStatus is stable when the group is doing nothing to any instance.
type GroupStatus struct{ IsStable bool }

// ActionCounts counts a group's instances by their current action.
type ActionCounts struct {
	None, Creating, CreatingWithoutRetries, Recreating, Deleting, Abandoning    int
	Refreshing, Restarting, Resuming, Starting, Stopping, Suspending, Verifying int
}

// Action is what a group is doing to an instance.
type Action string

// The actions that tell an instance's state. Under any other it is running.
const (
	ActionNone                   Action = "NONE"
	ActionCreating               Action = "CREATING"
	ActionCreatingWithoutRetries Action = "CREATING_WITHOUT_RETRIES"
	ActionRecreating             Action = "RECREATING"
	ActionDeleting               Action = "DELETING"
	ActionAbandoning             Action = "ABANDONING"
)

// Status is the state of a VM. It is empty for one that does not exist yet.
type Status string

// The statuses that tell an instance's state.
const (
	StatusProvisioning Status = "PROVISIONING"
	StatusStaging      Status = "STAGING"
	StatusRunning      Status = "RUNNING"
	StatusStopping     Status = "STOPPING"
	StatusTerminated   Status = "TERMINATED"
)

// ManagedInstance is a member of a group.
type ManagedInstance struct {
	// Instance is its URL.
	Instance string
	Name     string
	// ID is 0 while it has no VM.
	ID             uint64
	CurrentAction  Action
	InstanceStatus Status
	Version        InstanceVersion
	LastAttempt    LastAttempt
}

// InstanceVersion holds the URL of the template that an instance was made from.
type InstanceVersion struct{ InstanceTemplate string }

// LastAttempt says why the group could not create an instance.
type LastAttempt struct{ Errors []ErrorDetail }

// ErrorDetail is one cause of a failed attempt or operation.
type ErrorDetail struct{ Code, Message string }

// Instance is a VM.
type Instance struct {
	ID       uint64
	Name     string
	Status   Status
	Metadata map[string]string
}

// The metadata keys that tie a VM to its group, and a template to Kubernetes.
const (
	CreatedByKey = "created-by"
	KubeEnvKey   = "kube-env"
)

// InstanceTemplate is what a group makes instances from. It never changes.
type InstanceTemplate struct {
	Name       string
	Properties *InstanceProperties
}

// InstanceProperties describes a VM.
type InstanceProperties struct {
	MachineType       string
	Metadata          map[string]string
	GuestAccelerators []Accelerator
	// BootDiskSizeGb is the diskSizeGb of the boot disk.
	BootDiskSizeGb int64
}

// Accelerator is a number of cards of one type, such as nvidia-tesla-t4.
type Accelerator struct {
	AcceleratorType  string
	AcceleratorCount int64
}

// MachineType is a size of VM.
type MachineType struct {
	Name        string
	GuestCpus   int64
	MemoryMb    int64
	IsSharedCPU bool
}

// Operation is a change in progress. Done means that the group has taken it on,
// not that the VMs are there: a stockout shows in LastAttempt, never here.
type Operation struct {
	Name                string
	Status              OperationStatus
	Errors              []ErrorDetail
	HTTPErrorStatusCode int
}

// OperationStatus is how far an operation has come.
type OperationStatus string

// The statuses of an operation.
const (
	OperationPending OperationStatus = "PENDING"
	OperationRunning OperationStatus = "RUNNING"
	OperationDone    OperationStatus = "DONE"
)
