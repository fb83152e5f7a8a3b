package kube_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func jobSpec(restart, annotations, spec string) string {
	return fmt.Sprintf("{template: {metadata: {annotations: {%s}}, spec: {restartPolicy: %s, %s}}, %s}", annotations, restart, container, spec)
}

func TestJobsEnd(t *testing.T) {
	const fails = `fleetsim.io/run-time: 5s, fleetsim.io/exit-code: "2"`
	for name, c := range map[string]struct {
		spec, reason      string
		seconds           int
		succeeded, failed int32
	}{
		// A pod takes 5 s to start. Retries wait 10 s, then 20 s.
		"three waves": {jobSpec("Never", "", "completions: 5, parallelism: 2"), "CompletionsReached", 3 * 65, 5, 0},
		"indexed":     {jobSpec("Never", "", "completions: 4, parallelism: 3, completionMode: Indexed"), "CompletionsReached", 2 * 65, 4, 0},
		"work queue":  {jobSpec("Never", "", "parallelism: 3"), "CompletionsReached", 65, 3, 0},
		"backoff":     {jobSpec("Never", fails, "backoffLimit: 2"), "BackoffLimitExceeded", 3*10 + 10 + 20, 0, 3},
		"restarts":    {jobSpec("OnFailure", fails, "backoffLimit: 2"), "BackoffLimitExceeded", 10 + 10 + 10 + 5 + 1, 0, 1},
		"deadline":    {jobSpec("Never", "", "activeDeadlineSeconds: 30"), "DeadlineExceeded", 30 + 1, 0, 1},
		"each index":  {jobSpec("Never", fails, "completions: 2, parallelism: 2, completionMode: Indexed, backoffLimitPerIndex: 1"), "FailedIndexes", 30, 0, 4},
		"enough": {
			jobSpec("Never", "", "completions: 9, completionMode: Indexed, successPolicy: {rules: [{succeededIndexes: 0-1}]}"), "SuccessPolicy", 2 * 65, 2, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			r.run(0)
			job := create[batchv1.Job](r, "{metadata: {name: j}, spec: "+c.spec+"}")
			r.run(time.Hour)
			status := latest(r, job).Status
			end := status.Conditions[len(status.Conditions)-1]
			assert.Equal(t, c.reason, end.Reason)
			assert.Equal(t, time.Duration(c.seconds)*time.Second, end.LastTransitionTime.Sub(epoch))
			assert.Equal(t, [2]int32{c.succeeded, c.failed}, [2]int32{status.Succeeded, status.Failed})
		})
	}
}

func TestLostIndexRunsAgainAndTheJobExpires(t *testing.T) {
	r := newRig(t, 1)
	job := create[batchv1.Job](r, "{metadata: {name: j}, spec: "+jobSpec("Never", "", "completions: 4, parallelism: 4, completionMode: Indexed, ttlSecondsAfterFinished: 100")+"}")
	r.run(0)
	r.delete(r.pods.List()[0])
	r.run(time.Minute)
	assert.Equal(t, "1-3", latest(r, job).Status.CompletedIndexes)
	r.run(114 * time.Second)
	assert.Equal(t, "0-3", latest(r, job).Status.CompletedIndexes)
	r.run(time.Second)
	assert.Nil(t, latest(r, job))
	assert.Zero(t, r.pods.Len())
}

func TestDumpedJobRunsOnAndReplacesItsPod(t *testing.T) {
	r := newRig(t, 1)
	job := read[batchv1.Job](r, "{metadata: {name: j, uid: j}, status: {startTime: '2025-03-28T00:00:00Z', succeeded: 2}, spec: "+jobSpec("Never", "", "completions: 3")+"}")
	pod := read[corev1.Pod](r, `{metadata: {name: p, finalizers: [batch.kubernetes.io/job-tracking],
		ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j, controller: true}]},
		spec: {nodeName: a-0, `+container+`}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
	require.NoError(t, r.API.Restore(pod))
	require.NoError(t, r.API.Restore(job))
	r.run(time.Hour)
	require.Same(t, pod, latest(r, pod))
	r.delete(pod)
	r.run(time.Hour)
	assert.Nil(t, latest(r, pod))
	assert.EqualValues(t, 3, latest(r, job).Status.Succeeded)
	assert.Equal(t, 1, r.pods.Len())
}

func TestCronJobsKeepTheirTimes(t *testing.T) {
	for spec, want := range map[string][]string{
		// Berlin's clocks go forward on 30 March.
		"schedule: 0 9 * * *, timeZone: Europe/Berlin":                                   {"29 08:00", "30 07:00"},
		"schedule: CRON_TZ=Asia/Kolkata 0 12 29 * *":                                     {"29 06:30"},
		"schedule: '0,1 1 29 * *', concurrencyPolicy: Replace":                           {"29 01:00", "29 01:01"},
		"schedule: '0,1 1 29 * *', concurrencyPolicy: Forbid":                            {"29 01:00", "29 01:10"},
		"schedule: 0-1 1 29 * *, concurrencyPolicy: Forbid, startingDeadlineSeconds: 60": {"29 01:00"},
		"schedule: '@hourly', suspend: true":                                             nil,
	} {
		t.Run(spec, func(t *testing.T) {
			r := newRig(t, 1)
			var starts []string
			store.Of[batchv1.Job](r.store).Observe(func(old, _ *batchv1.Job) {
				if old == nil {
					starts = append(starts, r.clock.Now().Format("02 15:04"))
				}
			})
			create[batchv1.CronJob](r, "{metadata: {name: c}, spec: {"+spec+", jobTemplate: {spec: "+jobSpec("Never", "fleetsim.io/run-time: 10m", "")+"}}}")
			r.run(48 * time.Hour)
			assert.Equal(t, want, starts)
		})
	}
}

func TestCronJobTrimsHistoryAndRefusesNonsense(t *testing.T) {
	r := newRig(t, 1)
	manifest := func(spec string) string {
		return "{metadata: {name: c}, spec: {" + spec + ", jobTemplate: {spec: " + jobSpec("Never", "", "") + "}}}"
	}
	require.ErrorContains(t, r.API.Create(read[batchv1.CronJob](r, manifest("schedule: often"))), "write it like */5")
	require.ErrorContains(t, r.API.Create(read[batchv1.CronJob](r, manifest("schedule: '@daily', timeZone: Local"))), `unknown time zone "Local"`)
	create[batchv1.CronJob](r, manifest("schedule: '@hourly'"))
	r.run(630 * time.Minute)
	assert.Equal(t, 3, r.pods.Len())
}
