// Package deps pins the libraries that packages in progress will import.
package deps

import (
	_ "cel.dev/cel-go/cel"
	_ "github.com/agnivade/levenshtein"
	_ "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	_ "github.com/benbjohnson/clock"
	_ "github.com/evanphx/json-patch/v5"
	_ "github.com/prometheus/common/model"
	_ "github.com/rogpeppe/go-internal/testscript"
	_ "github.com/spf13/cobra"
	_ "github.com/stretchr/testify/require"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/sync/errgroup"
	_ "golang.org/x/term"
	_ "golang.org/x/text/encoding/unicode"
	_ "gonum.org/v1/gonum/stat/distuv"
	_ "gonum.org/v1/plot/vg/vgsvg"
	_ "k8s.io/client-go/kubernetes/fake"
	_ "k8s.io/component-helpers/resource"
	_ "k8s.io/kube-scheduler/config/v1"
	_ "pgregory.net/rapid"
	_ "sigs.k8s.io/controller-runtime/pkg/client/fake"
	_ "sigs.k8s.io/controller-runtime/pkg/envtest"
	_ "sigs.k8s.io/mcs-api/pkg/apis/v1alpha1"
	_ "sigs.k8s.io/yaml"
)
