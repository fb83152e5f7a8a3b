// Package controllers checks fake Kubernetes' controllers against the real
// kube-controller-manager. Its tests need the conformance build tag.
package controllers
