package manifests

import (
	"regexp"
	"slices"
	"strings"
)

// secretWords end the names of settings that hold a credential. Plain "secret" is
// not among them, as in Kubernetes it mostly ends the name of a reference to one.
const secretWords = `(?:passw(?:or)?d|passphrase|token|credentials|authorization|dsn|` +
	`(?:client|shared|api|app|jwt|session|signing|webhook)[-_.]?secret|(?:api|access|secret|private|license|account|encryption)[-_.]?key)`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `$`)
	// Each has one group, which is the credential: after its name, in a URL, or a key.
	credentials = []*regexp.Regexp{
		regexp.MustCompile(`(?i)` + secretWords + `\\?["']?[ \t]*[:=][ \t]*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[|>][-+]?\n.*(?:\n[ \t].*)*|\S.*)`),
		regexp.MustCompile(`(?:://|^)[^\s:/@]*:([^\s/@]+)@[^\s:]*(?:[./(\s]|:\d{1,5}\b|$)`),
		regexp.MustCompile(`(?s)PRIVATE KEY-----(.+)`),
	}
	// hints spare most text the expressions above, which would slow the loading of a dump.
	hints = []string{"pass", "token", "credential", "authorization", "dsn", "secret", "key", "@"}
)

func mayHoldCredential(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(text, hint) })
}

func isSwitch(value string) bool {
	return slices.Contains([]string{"true", "false"}, strings.ToLower(strings.TrimRight(value, ", \r")))
}

// mask hides a setting that is named like a credential, or else the credentials in
// its text. The rest stays as it is, since a controller may read it.
func (r *Redactor) mask(name, text string) string {
	setting := [2]string{name, text}
	if r.harmless[setting] {
		return text
	}
	masked := r.maskAnew(variable{name: name}, text)
	if masked == text {
		const most = 4096 // replicas come together, so the latest are enough
		if r.harmless == nil || len(r.harmless) == most {
			r.harmless = map[[2]string]bool{}
		}
		r.harmless[setting] = true
	}
	return masked
}

func (r *Redactor) maskAnew(of variable, text string) string {
	if mayHoldCredential(of.name) && secretName.MatchString(of.name) && !isSwitch(text) {
		return r.token(of, text)
	}
	if !mayHoldCredential(text) {
		return text
	}
	for _, pattern := range credentials {
		var masked strings.Builder
		done := 0
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			from, to := match[2], match[3]
			if quote := text[from]; to-from > 1 && (quote == '"' || quote == '\'') && text[to-1] == quote {
				from, to = from+1, to-1
			}
			if !isSwitch(text[from:to]) {
				masked.WriteString(text[done:from] + r.token(of, text[from:to]))
				done = to
			}
		}
		text = masked.String() + text[done:]
	}
	return text
}

func (r *Redactor) maskAll(settings map[string]string) {
	for name, text := range settings {
		settings[name] = r.mask(name, text)
	}
}
