// Package reports turns the record of a run into what people and CI read. Names,
// labels and messages come from users' files, and stay text in every format.
package reports

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fleetsim/fleetsim/sim/record"
)

// Printable spells out control characters, so that text cannot move a terminal's
// cursor, start a new line or reverse what follows.
func Printable(text string) string {
	if !strings.ContainsFunc(text, record.IsControl) && utf8.ValidString(text) {
		return text
	}
	var printable strings.Builder
	for _, r := range text {
		if record.IsControl(r) {
			printable.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			printable.WriteRune(r)
		}
	}
	return printable.String()
}

// Heading turns a column's name into words: downtimeSeconds is "downtime", as
// Cell writes the unit.
func Heading(column string) string {
	if isPath(column) {
		return Printable(column)
	}
	if isDuration(column) {
		column = strings.TrimSuffix(column, "Seconds")
	}
	return spaced(column)
}

// isPath knows the name of a figure or setting, which stays as users would type it.
func isPath(column string) bool { return strings.ContainsAny(column, ".[") }

// Cell writes a value of a column for people.
func Cell(column string, value record.Value) string {
	number, isNumber := value.Number()
	switch {
	case value.String() == "":
		return "-"
	case isNumber && isDuration(column):
		return record.FormatSeconds(number)
	case isNumber && number != float64(int64(number)):
		return rounded(number)
	}
	return Printable(value.String())
}

// isDuration leaves out products such as unservedCoreSeconds.
func isDuration(column string) bool {
	lower := strings.ToLower(column)
	return !isPath(column) && strings.HasSuffix(lower, "seconds") && !strings.HasSuffix(lower, "coreseconds") && !strings.HasSuffix(lower, "endpointseconds")
}

// rounded keeps two decimals, or three digits of a number below 1.
func rounded(number float64) string {
	if number > -1 && number < 1 {
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 3, 64), 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', 2, 64)
}
