package record

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FormatSeconds writes a length of time as a scenario would: 1h30m, 5m52s, 2.5s.
// From a minute on, it is rounded to the second.
func FormatSeconds(seconds float64) string {
	rest := time.Duration(math.Round(seconds*1000)) * time.Millisecond
	if rest > time.Minute {
		rest = rest.Round(time.Second)
	}
	var text strings.Builder
	for _, unit := range []struct {
		length time.Duration
		suffix string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if rest >= unit.length {
			text.WriteString(strconv.Itoa(int(rest/unit.length)) + unit.suffix)
			rest %= unit.length
		}
	}
	if rest != 0 || text.Len() == 0 {
		text.WriteString(strconv.FormatFloat(float64(rest.Milliseconds())/1000, 'f', -1, 64) + "s")
	}
	return text.String()
}

// Counted writes "1 pod" or "3 pods", for nouns that take a plain s.
func Counted[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// String gives the time, the values and the cause in one line.
func (f Failure) String() string {
	var values []string
	for _, path := range slices.Sorted(maps.Keys(f.Values)) {
		if !f.Values[path].IsMissing() {
			values = append(values, path+" = "+f.Values[path].String())
		}
	}
	subject := strings.Join(values, ", ")
	if !strings.Contains(subject, f.Key) {
		subject = strings.TrimSuffix(f.Key+": "+subject, ": ")
	}
	details := slices.DeleteFunc([]string{subject, f.Message}, func(part string) bool { return part == "" })
	return strings.TrimSuffix("at "+FormatSeconds(f.AtSeconds)+": "+strings.Join(details, "; "), ": ")
}

// Settings writes values as PATH=VALUE, in order.
func Settings(values map[string]Value) string {
	var settings []string
	for _, path := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, path+"="+values[path].String())
	}
	return strings.Join(settings, ", ")
}
