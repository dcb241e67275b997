package sleep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	// A CronJob may name any time zone, and a node need not have their files.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"devk/pkg/internal/nodeagent/api"
)

const (
	// lead is how long before and after a CronJob's time the cluster is awake.
	lead = 5 * time.Second
	// startPatience is how long a pod that is starting keeps the cluster awake. One that takes longer is stuck.
	startPatience = 15 * time.Minute
)

// pendingWork says what keeps the cluster awake. If nothing does, alarm is when it has to wake for a CronJob, or zero.
func pendingWork(ctx context.Context, client *api.Client, now time.Time) (alarm time.Time, reason string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	jobs, jobsErr := client.Jobs().List(ctx, metav1.ListOptions{})
	cronJobs, cronErr := client.CronJobs().List(ctx, metav1.ListOptions{})
	pods, podsErr := client.Pods().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending"})
	if err := errors.Join(jobsErr, cronErr, podsErr); err != nil {
		return alarm, err.Error()
	}
	if at := slices.IndexFunc(jobs, isRunning); at >= 0 {
		return alarm, "the Job " + api.Key(jobs[at]) + " runs"
	}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" && now.Sub(pod.CreationTimestamp.Time) < startPatience {
			return alarm, "the pod " + api.Key(pod) + " is starting"
		}
	}
	for _, cronJob := range cronJobs {
		switch due, err := nextRun(cronJob, now.Add(-lead)); {
		case err != nil:
			return alarm, err.Error()
		case due.IsZero():
		case due.Sub(now) < 2*lead:
			return alarm, "the CronJob " + api.Key(cronJob) + " is due"
		case alarm.IsZero() || due.Add(-lead).Before(alarm):
			alarm = due.Add(-lead)
		}
	}
	return alarm, ""
}

func isRunning(job *batchv1.Job) bool {
	ended := func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed)
	}
	return !ptr.Deref(job.Spec.Suspend, false) && !slices.ContainsFunc(job.Status.Conditions, ended)
}

// nextRun is zero for a CronJob that is suspended, or whose time never comes.
func nextRun(cronJob *batchv1.CronJob, after time.Time) (time.Time, error) {
	if ptr.Deref(cronJob.Spec.Suspend, false) {
		return time.Time{}, nil
	}
	text := cronJob.Spec.Schedule
	if zone := cronJob.Spec.TimeZone; zone != nil {
		text = "TZ=" + *zone + " " + text
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("reading the schedule of the CronJob %s: %w", api.Key(cronJob), err)
	}
	// Kubernetes counts the periods of @every from the last run.
	if every, is := schedule.(cron.ConstantDelaySchedule); is {
		last := ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).Time
		return last.Add((max(0, after.Sub(last))/every.Delay + 1) * every.Delay), nil
	}
	// The controller manager's container has no zone of its own.
	return schedule.Next(after.UTC()), nil
}
