// Package schedule reads the schedules of CronJobs.
package schedule

import (
	"archive/zip"
	_ "embed" // for zones
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// zones is the IANA time zone database (public domain), as Go ships it.
// time.LoadLocation would prefer the host's own, even with time/tzdata.
//
//go:generate cp $GOROOT/lib/time/zoneinfo.zip .
//go:embed zoneinfo.zip
var zones string

// Parse reads a CronJob's schedule, in its time zone or else in UTC.
func Parse(spec *batchv1.CronJobSpec) (cron.Schedule, error) {
	text, zone := strings.TrimSpace(spec.Schedule), ptr.Deref(spec.TimeZone, "UTC")
	if strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=") {
		_, text, _ = strings.Cut(text, "=")
		zone, text, _ = strings.Cut(text, " ")
	}
	location, err := loadZone(zone)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q; write it like Europe/Berlin", zone)
	}
	if strings.Contains(text, "TZ=") {
		return nil, fmt.Errorf("schedule %q names more than one time zone", spec.Schedule)
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w; write it like */5 * * * *", spec.Schedule, err)
	}
	if calendar, ok := schedule.(*cron.SpecSchedule); ok {
		calendar.Location = location
	}
	return schedule, nil
}

func loadZone(name string) (*time.Location, error) {
	if name == "UTC" {
		return time.UTC, nil
	}
	archive, err := zip.NewReader(strings.NewReader(zones), int64(len(zones)))
	if err != nil {
		return nil, err
	}
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData(name, data)
}
