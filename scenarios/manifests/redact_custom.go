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

// commandKey matches what they call command lines: command, args, extraArgs.
var commandKey = regexp.MustCompile(`^(command|args|script)$|[a-z](Command|Args)$`)

// RedactContent finds secrets by their shape, in place, at any depth of decoded JSON
// or YAML: a custom resource, or a part of a scenario such as a podSpec. It goes by
// key, so that tokens do not depend on the order of a map.
func (r *Redactor) RedactContent(value any) { r.redactAny("", value) }

// redactAny returns what stands for the value of a key.
func (r *Redactor) redactAny(key string, value any) any {
	switch typed := value.(type) {
	case string:
		return r.mask(key, typed)
	case []any:
		for i, item := range typed {
			typed[i] = r.redactAny(key, item)
		}
	case content:
		r.redactMembers(typed)
	}
	return value
}

func (r *Redactor) redactMembers(fields content) {
	container, _ := fields["name"].(string)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		members, _ := fields[key].(content)
		switch {
		case key == "stringData", key == "binaryData", key == "data" && fields["kind"] == "Secret":
			for name := range members {
				members[name] = ""
			}
		case key == "annotations", key == "podAnnotations":
			r.redactAnyAnnotations(members)
		case key == "labels", key == "matchLabels", key == "nodeSelector", key == "selector":
		case envKey.MatchString(key), key == "httpHeaders":
			r.redactAnyEnv(container, fields[key])
		case commandKey.MatchString(key):
			fields[key] = r.redactAnyWords(variable{container, key}, fields[key])
		case key == "value": // as in {name: password, value: …}
			fields[key] = r.redactAny(container, fields[key])
		default:
			fields[key] = r.redactAny(key, fields[key])
		}
	}
}

// redactAnyWords knows a command line as text, as words, and as [{name: A, value: x}].
func (r *Redactor) redactAnyWords(of variable, line any) any {
	if text, ok := line.(string); ok {
		return r.token(of, text)
	}
	list, _ := line.([]any)
	if len(list) == 0 {
		return r.redactAny(of.name, line)
	}
	if _, arePairs := list[0].(content); arePairs {
		r.redactAnyEnv(of.container, list)
		return list
	}
	words := make([]string, len(list))
	for i, word := range list {
		words[i] = fmt.Sprint(word)
	}
	return []any{r.redactWords(of, words)[0]}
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
