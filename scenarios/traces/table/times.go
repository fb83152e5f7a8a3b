package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/core/units"
)

// Instant is a time in a file, in nanoseconds since 1970 or since whatever its
// plain numbers count from.
type Instant int64

// Sub is the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration { return time.Duration(i - earlier) }

// Moment is a time that a setting states: a date, a number or an offset such as 2h.
type Moment string

// Instant reads a moment as a cell of a file in this format.
func (f Format) Instant(moment Moment) (Instant, error) {
	t := &Table{format: f, decimal: '.'}
	t.header = []string{"start"}
	at, err := t.Times(0).Need(&Row{table: t, cells: []string{string(moment)}})
	if err != nil {
		return 0, fmt.Errorf("start: %q is not a time; write it like 2025-01-31T14:00:00Z, 1738332000 or 90s", moment)
	}
	return at, nil
}

// Times reads the times of one column.
type Times struct {
	table  *Table
	column int
	// unit is what plain numbers count, and epoch what they count from.
	unit  time.Duration
	epoch Instant
	dates dateParser
	// The cell last read, and the hour that it lay in, spare most of the parsing.
	lastCell            string
	last, hour          Instant
	hourPrefix, hourEnd string
}

var timeUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "millis": time.Millisecond,
	"s": time.Second, "sec": time.Second, "seconds": time.Second, "m": time.Minute, "min": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hours": time.Hour, "d": 24 * time.Hour, "days": 24 * time.Hour, "excel": 24 * time.Hour,
}

// Times returns a reader for a column. It understands dates, Unix times, and
// offsets such as 90 or 1m30s.
func (t *Table) Times(column int) *Times {
	times := &Times{table: t, column: column, dates: dateParser{order: t.format.DateOrder, zone: t.format.TimeZone.location()}}
	if column != None {
		times.unit = timeUnits[cmp.Or(t.format.TimeUnit, strings.ToLower(t.statedUnit(column)))]
		times.unit = cmp.Or(times.unit, timeUnits[strings.TrimSuffix(strings.ToLower(t.Name(column)), "s")+"s"])
	}
	if t.format.TimeUnit == "excel" {
		times.epoch = Instant(time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC).UnixNano())
	}
	return times
}

// Need is Of for a row that must have a time.
func (t *Times) Need(row *Row) (Instant, error) {
	at, ok, err := t.Of(row)
	if err == nil && !ok {
		err = row.Errorf(t.column, "the time is missing; fill it in or remove the row")
	}
	return at, err
}

// Of reads a row's time. ok is false for a gap.
func (t *Times) Of(row *Row) (at Instant, ok bool, err error) {
	cell := row.Text(t.column)
	switch {
	case cell == "":
		return 0, false, nil
	case cell == t.lastCell:
		return t.last, true, nil
	case strings.IndexByte(cell, ':') >= 0:
		at, err = t.ofDate(row, cell)
	default:
		if at, ok, err = t.ofNumber(row, cell); !ok && err == nil {
			if isGap(cell) {
				return 0, false, nil
			}
			at, err = t.ofDate(row, cell)
		}
	}
	t.lastCell, t.last = cell, at
	return at, err == nil, err
}

func (t *Times) ofNumber(row *Row, cell string) (at Instant, ok bool, err error) {
	whole, err := strconv.ParseInt(cell, 10, 64)
	number := float64(whole)
	if err != nil {
		if number, ok = t.table.simpleNumber(cell); !ok || math.IsNaN(number) || math.IsInf(number, 0) {
			return t.ofOffset(row, cell)
		}
	}
	isWhole := err == nil
	if t.unit == 0 {
		if t.unit, err = t.guessUnit(row); err != nil {
			return 0, false, err
		}
	}
	switch {
	case math.Abs(number)*float64(t.unit) >= math.MaxInt64:
		return 0, false, row.Errorf(t.column, "%s is too large for a time in units of %v; set timeUnit", cell, t.unit)
	case isWhole:
		return t.epoch + Instant(whole)*Instant(t.unit), true, nil
	}
	// A float holds a Unix time to the microsecond, and a spreadsheet's to the second.
	precision := min(time.Microsecond, t.unit)
	if t.epoch != 0 {
		precision = time.Second
	}
	return t.epoch + Instant(math.Round(number*float64(t.unit/precision)))*Instant(precision), true, nil
}

func (t *Times) ofOffset(row *Row, cell string) (at Instant, ok bool, err error) {
	var offset units.Duration
	if offset.UnmarshalText([]byte(cell)) == nil {
		return Instant(offset), true, nil
	}
	if looksLikeDate(cell) || !anyNumber.MatchString(cell) {
		return 0, false, nil
	}
	number, err := row.groupedNumber(t.column, cell, cell)
	if err != nil {
		return 0, false, err
	}
	return t.ofNumber(row, strconv.FormatInt(int64(number), 10))
}

// guessUnit goes by size: a Unix time of our era has 10 digits in seconds, 13 in
// milliseconds, and so on. Smaller numbers are seconds, unless they could be days.
func (t *Times) guessUnit(row *Row) (time.Duration, error) {
	var numbers []float64
	for _, sampled := range append([]Row{*row}, t.table.sample...) {
		if amount, ok, _ := sampled.Amount(t.column); ok {
			numbers = append(numbers, amount.Number)
		}
	}
	const excel2000, excel2050, compact1990, compact2100 = 36526, 54789, 19900101, 21000101
	switch least, most := slices.Min(numbers), slices.Max(numbers); {
	case least >= excel2000 && most <= excel2050:
		return 0, row.Errorf(t.column, "%s may be seconds or a spreadsheet's day number; add timeUnit: s or timeUnit: excel", row.Text(t.column))
	case least >= compact1990 && most <= compact2100:
		return 0, row.Errorf(t.column, "%s may be seconds or a date; add timeUnit: s, or write dates like 2025-01-31", row.Text(t.column))
	case most < 1e11:
		return time.Second, nil
	case most < 1e13:
		return time.Millisecond, nil
	case most >= 1e14 && most < 1e16:
		return time.Microsecond, nil
	case most >= 1e17:
		return time.Nanosecond, nil
	}
	return 0, row.Errorf(t.column, "%s is no Unix time of this era; add timeUnit, or write dates like 2025-01-31 14:00:00", row.Text(t.column))
}

func (t *Times) ofDate(row *Row, cell string) (Instant, error) {
	prefix, intoHour, end, hasClock := cutClock(cell)
	if hasClock && prefix == t.hourPrefix && end == t.hourEnd {
		return t.hour + intoHour, nil
	}
	if t.dates.order == "" && isAmbiguousDate(cell) {
		t.table.search(func(other *Row) bool {
			t.dates.order = orderOf(other.Text(t.column))
			return t.dates.order != ""
		})
		if t.dates.order == "" {
			return 0, row.Errorf(t.column, "in %q the day or the month may come first; add dateOrder: dayFirst or dateOrder: monthFirst", cell)
		}
	}
	at, ok := t.dates.parse(cell)
	if !ok {
		return 0, row.Errorf(t.column, "%.60q is not a time; write it like 2025-01-31T14:00:00Z or as Unix seconds, or remove the row", cell)
	}
	if hasClock {
		t.hourPrefix, t.hourEnd, t.hour = prefix, end, at-intoHour
	}
	return at, nil
}

// cutClock splits "2025-01-31 14:05:30.5Z" around its minutes and seconds.
func cutClock(cell string) (prefix string, intoHour Instant, end string, ok bool) {
	colon := strings.IndexByte(cell, ':')
	if colon < 1 {
		return "", 0, "", false
	}
	prefix, end = cell[:colon], cell[colon:]
	for _, unit := range [...]time.Duration{time.Minute, time.Second} {
		if len(end) < 3 || end[0] != ':' || end[1]-'0' > 5 || end[2]-'0' > 9 {
			return prefix, intoHour, end, unit == time.Second
		}
		intoHour += Instant((end[1]-'0')*10+end[2]-'0') * Instant(unit)
		end = end[3:]
	}
	if len(end) > 1 && end[0] == '.' {
		end = end[1:]
		for unit := Instant(time.Second / 10); end != "" && end[0]-'0' <= 9; unit /= 10 {
			intoHour, end = intoHour+Instant(end[0]-'0')*unit, end[1:]
		}
	}
	return prefix, intoHour, end, true
}
