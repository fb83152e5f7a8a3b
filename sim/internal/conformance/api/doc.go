// Package api holds one suite of API behaviour. Ordinary tests run it against both
// fake clients. With the build tag conformance it also runs against kube-apiserver,
// which is what shows that its expectations are right.
package api
