package miginfo

import (
	"context"
	"fmt"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Template is what a MIG makes instances from. It has properties.
func (c *Cache) Template(ctx context.Context, ref compute.Ref) (*compute.InstanceTemplate, error) {
	name, err := c.TemplateName(ctx, ref)
	if err != nil {
		return nil, err
	}
	m := c.migs[ref]
	if m.template != nil && m.template.Name == name.Name {
		return m.template, nil
	}
	template, err := c.api.GetInstanceTemplate(ctx, name)
	if err == nil && template.Properties == nil {
		err = fmt.Errorf("instance template %s has no properties", name.Name)
	}
	if err != nil {
		c.issue(ctx, err, m)
		return nil, err
	}
	m.template = template
	return template, nil
}

// KubeEnv is the settings that a template gives to the nodes made from it.
type KubeEnv map[string]string

// KubeEnv reads that of a MIG's template.
func (c *Cache) KubeEnv(ctx context.Context, ref compute.Ref) (KubeEnv, error) {
	template, err := c.Template(ctx, ref)
	if err != nil {
		return nil, err
	}
	m := c.migs[ref]
	if m.kubeEnvFrom == template.Name {
		return m.kubeEnv, nil
	}
	if template.Properties.Metadata == nil {
		return nil, fmt.Errorf("instance template %s has no metadata", template.Name)
	}
	var env KubeEnv
	if yaml.Unmarshal([]byte(template.Properties.Metadata[compute.KubeEnvKey]), &env) != nil {
		// The parser's message could quote a credential.
		return nil, fmt.Errorf("the kube-env of instance template %s is not a YAML map of strings", template.Name)
	}
	m.kubeEnv, m.kubeEnvFrom = env, template.Name
	return env, nil
}

// setting returns an item of AUTOSCALER_ENV_VARS.
func (e KubeEnv) setting(name string) (string, bool) {
	for item := range strings.SplitSeq(e["AUTOSCALER_ENV_VARS"], ";") {
		if key, value, _ := strings.Cut(strings.TrimSpace(item), "="); key == name {
			return strings.Trim(value, ` "'`), true
		}
	}
	return "", false
}

// MachineType is the size of a MIG's instances.
func (c *Cache) MachineType(ctx context.Context, ref compute.Ref) (*compute.MachineType, error) {
	template, err := c.Template(ctx, ref)
	if err != nil {
		return nil, err
	}
	key := ref.Sibling(path.Base(template.Properties.MachineType))
	machineType := c.machineTypes[key]
	switch {
	case machineType != nil:
	case compute.IsCustom(key.Name):
		machineType, err = compute.ParseCustom(key.Name)
	default:
		machineType, err = c.api.GetMachineType(ctx, key)
	}
	if err != nil {
		c.issue(ctx, err, c.migs[ref])
		return nil, err
	}
	c.machineTypes[key] = machineType
	return machineType, nil
}
