package multicluster

import "time"

// Observer hears what a controller decides.
type Observer interface {
	// Exported follows changes to a service's instances that Cloud Map has confirmed.
	Exported(service Key, registered, deregistered int)
	// Imported follows writes that brought an import up to date. With no clusters,
	// the import was removed.
	Imported(service Key, clusters []string, endpoints int)
	// Problem may repeat with every attempt. A service without a name stands for its
	// namespace, and the zero Key for the whole cluster.
	Problem(reason Reason, service Key, err error)
	// RoundEnded tells how long an import round took.
	RoundEnded(took time.Duration)
}

// Reason says what kind of problem a controller has met.
type Reason string

// The reasons. The first two are failed calls, which are tried again; the others
// last until somebody changes something.
const (
	ExportFailed  Reason = "ExportFailed"
	ImportFailed  Reason = "ImportFailed"
	NoProperties  Reason = "NoProperties"
	NotExportable Reason = "NotExportable"
	QuotaExceeded Reason = "QuotaExceeded"
	NameCollision Reason = "NameCollision"
	Conflict      Reason = "Conflict"
)
