package reports

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Happening says in a few words what an entry is, such as "node db-1 failed".
func Happening(e record.Entry) string {
	subject := strings.Replace(string(e.Subject), "/", " ", 1)
	system, verb, _ := strings.Cut(string(e.Kind), ".")
	words := strings.TrimSpace(subject + " " + spaced(verb))
	switch {
	case e.Kind == record.PodBound:
		words += " to " + e.Node
	case e.Kind == record.PodUnschedulable:
		words = subject + " Pending"
	case e.Kind == record.PodBlocked:
		words = subject + " cannot start on " + e.Node
	case e.Kind == record.PodEvicted:
		words += " from " + e.Node
	case !strings.HasPrefix(subject, system+" "):
		words = strings.TrimPrefix(subject+": "+spaced(system)+" "+spaced(verb), ": ")
	}
	if e.Reason != "" {
		words += " (" + e.Reason + ")"
	}
	return Printable(words)
}

// Details gives an entry's message and the figures behind it.
func Details(e record.Entry) string {
	var amounts []string
	for _, amount := range e.Amounts {
		amounts = append(amounts, fmt.Sprintf("%s=%d", amount.Name, amount.Value))
	}
	if len(amounts) > 0 {
		return Printable(strings.TrimSpace(e.Message + " [" + strings.Join(amounts, ", ") + "]"))
	}
	return Printable(e.Message)
}

// spaced turns camel case into lower-case words.
func spaced(name string) string {
	var words strings.Builder
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return words.String()
}
