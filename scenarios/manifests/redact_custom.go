package manifests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// envKey matches what custom kinds call their variables: env, extraEnv, envVars.
var envKey = regexp.MustCompile(`(^env|Env|_env)(s|Vars|_vars|ironment|ironmentVariables|Variables)?$`)

// RedactContent finds secrets by their shape, in place, at any depth of decoded JSON
// or YAML: a custom resource, or a part of a scenario such as a podSpec. It goes by
// key, so that tokens do not depend on the order of a map.
func (r *Redactor) RedactContent(value any) {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			r.RedactContent(item)
		}
	case content:
		container, _ := typed["name"].(string)
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			members, _ := typed[key].(content)
			switch {
			case key == "stringData", key == "data" && typed["kind"] == "Secret":
				for name := range members {
					members[name] = ""
				}
			case key == "annotations":
				r.redactAnyAnnotations(members)
			case key == "labels", key == "matchLabels":
			case envKey.MatchString(key):
				r.redactAnyEnv(container, typed[key])
			default:
				r.RedactContent(typed[key])
			}
		}
	}
}

func (r *Redactor) redactAnyAnnotations(members content) {
	annotations := map[string]string{}
	for key, value := range members {
		annotations[key] = fmt.Sprint(value)
	}
	r.redactAnnotations(annotations)
	clear(members)
	for key, value := range annotations {
		members[key] = value
	}
}

// redactAnyEnv knows [{name: A, value: x}], [A=x], {A: x} and {A: {value: x}}.
func (r *Redactor) redactAnyEnv(container string, env any) {
	hide := func(in content, key string, name any) {
		if value := in[key]; value != nil {
			in[key] = r.token(variable{container, fmt.Sprint(name)}, fmt.Sprint(value))
		}
	}
	list, _ := env.([]any)
	for i, item := range list {
		if pair, ok := item.(content); ok && pair["name"] != nil {
			hide(pair, "value", pair["name"])
		} else if name, value, found := strings.Cut(fmt.Sprint(item), "="); found && !ok {
			list[i] = name + "=" + r.token(variable{container, name}, value)
		} else {
			r.redactAnyEnv(container, item)
		}
	}
	byName, _ := env.(content)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch value := byName[name].(type) {
		case content:
			hide(value, "value", name)
			r.RedactContent(value)
		case []any:
			r.redactAnyEnv(container, value)
		case bool:
		default:
			hide(byName, name, name)
		}
	}
}

func untypedEnvConfigMaps(value any) (names []string) {
	list, _ := value.([]any)
	for _, item := range list {
		names = append(names, untypedEnvConfigMaps(item)...)
	}
	members, _ := value.(content)
	for key, member := range members {
		if ref, ok := member.(content); ok && (key == "configMapRef" || key == "configMapKeyRef") {
			names = append(names, fmt.Sprint(ref["name"]))
		}
		names = append(names, untypedEnvConfigMaps(member)...)
	}
	return names
}
