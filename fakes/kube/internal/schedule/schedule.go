// Package schedule reads the schedules of CronJobs.
package schedule

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no time zones of their own

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"
)

// Parse reads a CronJob's schedule, in its time zone or else in UTC.
func Parse(spec *batchv1.CronJobSpec) (cron.Schedule, error) {
	text, zone := strings.TrimSpace(spec.Schedule), ptr.Deref(spec.TimeZone, "UTC")
	if strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ=") {
		_, text, _ = strings.Cut(text, "=")
		zone, text, _ = strings.Cut(text, " ")
	}
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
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
