package table

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Zone is a time zone by its IANA name. The zero value is UTC.
type Zone string

// Validate refuses a zone that is unknown, or that differs between machines.
func (z Zone) Validate() error {
	if _, err := time.LoadLocation(string(z)); err != nil || z == "Local" {
		return fmt.Errorf("unknown time zone %q; write it like Europe/Berlin or UTC", string(z))
	}
	return nil
}

// location is the zone's rules.
func (z Zone) location() *time.Location {
	location, _ := time.LoadLocation(string(z))
	return cmp.Or(location, time.UTC)
}

var (
	datePattern = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?($|[ T,])|\d\d?[-/]\d\d?[-/]\d\d|\d\d?\.\d\d?\.\d\d(\d\d)?($|[ ,])|\d\d?:\d\d|` +
		`(?i:([a-z]{3,9},? )?(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -]\d))`)
	yearLast = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b`)
	// Words that add nothing: a weekday, the zone's long name, commas.
	decoration = regexp.MustCompile(`^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | \(.*\)$|,\B`)
)

func looksLikeDate(cell string) bool { return datePattern.MatchString(cell) }

// leadingPair gives the numbers before the year in 31/01/2025. With dots the day
// always comes first, so there is nothing to tell.
func leadingPair(cell string) (first, second int) {
	if match := yearLast.FindStringSubmatch(cell); match != nil && match[2] != "." {
		first, _ = strconv.Atoi(match[1])
		second, _ = strconv.Atoi(match[3])
	}
	return first, second
}

func isAmbiguousDate(cell string) bool {
	first, second := leadingPair(cell)
	return first != second
}

// orderOf is the order that a cell proves, or "".
func orderOf(cell string) string {
	const months = 12
	switch first, second := leadingPair(cell); {
	case first > months:
		return "dayFirst"
	case second > months:
		return "monthFirst"
	}
	return ""
}

var layouts = sync.OnceValue(func() []string {
	var all []string
	for _, date := range []string{"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "2006.1.2 ", "Jan 2 2006 ", "2 Jan 2006 ", "2-Jan-2006 ", "2-Jan-06 ", "January 2 2006 ", "2 January 2006 ", ""} {
		all = append(all, strings.TrimRight(date, "T "))
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " GMT-0700", " -0700 MST"} {
				all = append(all, date+clock+zone)
			}
		}
	}
	return all
})

type dateParser struct {
	order  string
	zone   *time.Location
	layout string // the last that fitted
}

func (p *dateParser) parse(cell string) (Instant, bool) {
	if at, ok := parseAs(p.layout, cell, p.zone); ok {
		return at, true
	}
	cell, zone := p.normalize(cell), p.zone
	for _, name := range []string{" UTC", " GMT"} {
		if bare, found := strings.CutSuffix(cell, name); found {
			cell, zone = bare, time.UTC
		}
	}
	if at, ok := parseAs(p.layout, cell, zone); ok {
		return at, true
	}
	for _, layout := range layouts() {
		if at, ok := parseAs(layout, cell, zone); ok {
			p.layout = layout
			return at, true
		}
	}
	return 0, false
}

func (p *dateParser) normalize(cell string) string {
	cell = decoration.ReplaceAllString(strings.Join(strings.Fields(cell), " "), "")
	match := yearLast.FindStringSubmatch(cell)
	if match == nil {
		return cell
	}
	day, month, year := match[1], match[3], match[4]
	if p.order == "monthFirst" {
		day, month = month, day
	}
	if len(year) == 2 {
		year = "20" + year
	}
	return year + "-" + month + "-" + day + cell[len(match[0]):]
}

func parseAs(layout, cell string, zone *time.Location) (Instant, bool) {
	parsed, err := time.ParseInLocation(layout, cell, zone)
	if parsed.Year() == 0 {
		parsed = parsed.AddDate(1970, 0, 0)
	}
	// Nanoseconds in 64 bits reach the year 2262.
	return Instant(parsed.UnixNano()), err == nil && parsed.Year() >= 1900 && parsed.Year() <= 2190
}
