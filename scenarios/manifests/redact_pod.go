package manifests

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (r *Redactor) redactPod(spec *corev1.PodSpec) {
	for container := range containers(spec) {
		r.redactContainer(container)
	}
	for i := range spec.Volumes {
		if csi := spec.Volumes[i].CSI; csi != nil {
			r.maskAll(csi.VolumeAttributes)
		}
		if flex := spec.Volumes[i].FlexVolume; flex != nil {
			r.maskAll(flex.Options)
		}
	}
}

func (r *Redactor) redactContainer(c *corev1.Container) {
	for i, env := range c.Env {
		c.Env[i].Value = r.token(variable{c.Name, env.Name}, env.Value)
	}
	c.Command, c.Args = r.redactWords(variable{c.Name, "command"}, c.Command), r.redactWords(variable{c.Name, "args"}, c.Args)
	for _, probe := range [...]*corev1.Probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		if probe != nil {
			r.redactHandler(probe.Exec, probe.HTTPGet)
		}
	}
	if hooks := c.Lifecycle; hooks != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				r.redactHandler(hook.Exec, hook.HTTPGet)
			}
		}
	}
}

func (r *Redactor) redactHandler(exec *corev1.ExecAction, get *corev1.HTTPGetAction) {
	if exec != nil {
		exec.Command = r.redactWords(variable{name: "command"}, exec.Command)
	}
	if get != nil {
		get.Path = r.mask("path", get.Path)
		for i, header := range get.HTTPHeaders {
			get.HTTPHeaders[i].Value = r.token(variable{name: header.Name}, header.Value)
		}
	}
}

// redactWords gives a command line one token, as any word of it may be a password.
func (r *Redactor) redactWords(of variable, words []string) []string {
	if token := r.token(of, strings.Join(words, "\x00")); token != "" && token != words[0] {
		return []string{token}
	}
	return words
}
