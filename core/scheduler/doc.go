// Package scheduler places pods as kube-scheduler 1.34 does when it considers every
// node. Plugin adds rules to it, and Trials asks it where pods would go.
package scheduler
