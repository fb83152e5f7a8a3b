package job

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/schedule"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

type cronController struct {
	*owned.Env
	cronJobs  store.Table[*batchv1.CronJob]
	jobs      store.Table[*batchv1.Job]
	schedules map[[2]string]cron.Schedule
	queue     *loop.Queue[store.Key]
	writing   bool
}

func startCronJobs(env *owned.Env, jobs store.Table[*batchv1.Job]) {
	c := &cronController{Env: env, cronJobs: store.Of[batchv1.CronJob](env.Store), jobs: jobs, schedules: map[[2]string]cron.Schedule{}}
	c.queue = loop.NewQueue(env.Loop, c.sync)
	c.cronJobs.Observe(func(_, cronJob *batchv1.CronJob) {
		if cronJob != nil && !c.writing {
			c.queue.Add(store.KeyOf(cronJob))
		}
	})
	jobs.Observe(func(old, job *batchv1.Job) {
		if old != nil && job != nil && finish(job) == nil {
			return
		}
		if owner := metav1.GetControllerOfNoCopy(cmp.Or(job, old)); owner != nil && owner.Kind == "CronJob" {
			c.queue.Add(store.Key{Namespace: cmp.Or(job, old).Namespace, Name: owner.Name})
		}
	})
}

func (c *cronController) scheduleOf(cronJob *batchv1.CronJob) (times cron.Schedule, err error) {
	key := [2]string{cronJob.Spec.Schedule, ptr.Deref(cronJob.Spec.TimeZone, "")}
	if times = c.schedules[key]; times == nil {
		times, err = schedule.Parse(&cronJob.Spec)
		c.schedules[key] = times
	}
	return times, err
}

func (c *cronController) sync(key store.Key) {
	cronJob := c.cronJobs.Get(key.Namespace, key.Name)
	if cronJob == nil || cronJob.DeletionTimestamp != nil || c.Closing(key.Namespace) {
		return
	}
	status := cronJob.Status
	active := c.trimHistory(cronJob, &status)
	if !ptr.Deref(cronJob.Spec.Suspend, false) && (len(active) == 0 || cronJob.Spec.ConcurrencyPolicy != batchv1.ForbidConcurrent) {
		var err error
		if active, err = c.startDue(cronJob, &status, active); err != nil {
			c.Loop.Fail(fmt.Errorf("CronJob %s: %w", key, err))
		}
	}
	status.Active = nil
	for _, job := range active {
		status.Active = append(status.Active, corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID})
	}
	if !reflect.DeepEqual(&status, &cronJob.Status) {
		c.writing = true
		c.cronJobs.Edit(cronJob, func(cronJob *batchv1.CronJob) { cronJob.Status = status })
		c.writing = false
	}
}

// trimHistory deletes the finished Jobs that are over the limits, and returns the unfinished ones.
func (c *cronController) trimHistory(cronJob *batchv1.CronJob, status *batchv1.CronJobStatus) (active []*batchv1.Job) {
	jobs := store.Typed[*batchv1.Job](c.jobs.ByOwner().List(string(cronJob.UID)))
	slices.SortStableFunc(jobs, func(a, b *batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	room := map[batchv1.JobConditionType]int32{
		batchv1.JobComplete: ptr.Deref(cronJob.Spec.SuccessfulJobsHistoryLimit, 3), batchv1.JobFailed: ptr.Deref(cronJob.Spec.FailedJobsHistoryLimit, 1),
	}
	for _, job := range jobs {
		end := finish(job)
		if end == nil {
			active = append(active, job)
			continue
		}
		if done := job.Status.CompletionTime; done != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(done)) {
			status.LastSuccessfulTime = done
		}
		if room[end.Type]--; room[end.Type] < 0 && job.DeletionTimestamp == nil {
			c.Delete(job)
		}
	}
	return active
}

// due is the latest scheduled time that has come and may still be started, or zero.
// What was due before time 0 is the past's business.
func (c *cronController) due(cronJob *batchv1.CronJob, times cron.Schedule) (latest time.Time) {
	now := c.Loop.Now()
	bounds := []time.Time{c.Loop.Epoch(), cronJob.CreationTimestamp.Time, ptr.Deref(cronJob.Status.LastScheduleTime, metav1.Time{}).Time}
	if deadline := cronJob.Spec.StartingDeadlineSeconds; deadline != nil {
		bounds = append(bounds, now.Add(-podstate.Seconds(*deadline)))
	}
	next := times.Next(slices.MaxFunc(bounds, time.Time.Compare))
	for ; !next.IsZero() && c.queue.Reached(store.KeyOf(cronJob), next); next = times.Next(next) {
		latest = next
	}
	return latest
}

func (c *cronController) startDue(cronJob *batchv1.CronJob, status *batchv1.CronJobStatus, active []*batchv1.Job) ([]*batchv1.Job, error) {
	times, err := c.scheduleOf(cronJob)
	if err != nil {
		return active, err
	}
	due := c.due(cronJob, times)
	if due.IsZero() {
		return active, nil
	}
	status.LastScheduleTime = &metav1.Time{Time: due.UTC()}
	name, template := cronJob.Name+"-"+strconv.FormatInt(due.Unix()/60, 10), cronJob.Spec.JobTemplate.DeepCopy()
	if c.jobs.Get(cronJob.Namespace, name) != nil {
		return active, nil
	}
	if cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
		for _, job := range active {
			c.Delete(job)
		}
		active = nil
	}
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cronJob.Namespace, Name: name, Labels: template.Labels,
		Annotations:     owned.With(template.Annotations, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339)),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, c.cronJobs.GVK)},
	}}
	return slices.Insert(active, 0, job), c.API.Create(job)
}
