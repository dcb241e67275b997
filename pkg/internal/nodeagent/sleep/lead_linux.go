// Package sleep stops the kubelets and the pods of a cluster that nobody uses, and lets them go on at the first new connection.
// The kernel accepts that connection meanwhile, so no request is lost. The leader's agent decides for all nodes.
package sleep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/spec"
)

// catchUp is how long kubelets and the controller manager get to hear of each other again after a sleep.
const catchUp = 15 * time.Second

// sleeper is a node, which may be another than this one.
type sleeper interface {
	// use says what the node has been used for since the last call, if anything.
	use(ctx context.Context) (string, error)
	// sleep calls asleep once the node is. It returns when the node is awake again, which it is at the latest when ctx ends.
	sleep(ctx context.Context, asleep func()) (wokenBy string, _ error)
}

type leader struct {
	client   *api.Client
	config   spec.Config
	own      *node
	follower func(name string) sleeper
}

// Lead has the cluster sleep whenever it has gone unused for the interval, until ctx ends.
func Lead(ctx context.Context, client *api.Client, config spec.Config) error {
	follower, err := newFollowers(config)
	if err := errors.Join(err, hold.Release()); err != nil {
		return err
	}
	l := leader{client: client, config: config, own: newNode(client, config), follower: follower}
	interval, woke, lastUse, lastReason := config.Sleep.Interval, time.Now(), time.Now(), ""
	for ticks := time.Tick(min(max(interval/4, time.Second/2), 5*time.Second)); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		nodes, reason := l.survey(ctx, time.Since(woke) > catchUp)
		if reason == "" && time.Since(lastUse) < interval {
			continue
		}
		var alarm time.Time
		if reason == "" {
			alarm, reason = pendingWork(ctx, client, time.Now())
		}
		if reason == "" {
			wokenBy, err := l.sleep(ctx, nodes, alarm)
			client.Log.Info("woke up", "cause", wokenBy, "error", err)
			woke = time.Now()
		} else if reason != lastReason {
			client.Log.Info("stays awake", "cause", reason)
		}
		lastUse, lastReason = time.Now(), reason
	}
}

// survey returns the nodes that are up, and why they cannot sleep. What cannot be found out is such a reason too.
func (l leader) survey(ctx context.Context, caughtUp bool) (up []*corev1.Node, reason string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	nodes, err := l.client.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err.Error()
	}
	for _, node := range nodes {
		if caughtUp {
			err = l.mark(ctx, node, false)
		}
		use, unanswered := l.sleeperOf(node.Name).use(ctx)
		switch {
		case unanswered != nil && !isReady(node) && node.Name != l.config.Node:
			// The node has been stopped.
		case err != nil || unanswered != nil:
			reason = errors.Join(err, unanswered).Error()
		default:
			up, reason = append(up, node), cmp.Or(reason, use)
		}
	}
	return up, reason
}

func (l leader) sleeperOf(name string) sleeper {
	if name == l.config.Node {
		return l.own
	}
	return l.follower(name)
}

func isReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// mark turns the addon's admission policy on or off for a node. When all their timers go off at once, the kubelet and the controller
// manager would take the node for broken, and its pods out of their Services.
func (l leader) mark(ctx context.Context, node *corev1.Node, asleep bool) error {
	if _, marked := node.Annotations[spec.WakingAnnotation]; marked == asleep {
		return nil
	}
	value := map[bool]string{true: `"true"`, false: "null"}[asleep]
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, spec.WakingAnnotation, value)
	if _, err := l.client.Nodes().In("").Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("marking the node %s: %w", node.Name, err)
	}
	return nil
}

// sleep returns when the first node is woken, or at the alarm if there is one. The control plane falls asleep last and wakes
// first, so that no pod that is awake waits for it.
func (l leader) sleep(ctx context.Context, nodes []*corev1.Node, alarm time.Time) (wokenBy string, _ error) {
	for _, node := range nodes {
		if err := l.mark(ctx, node, true); err != nil {
			return "", err
		}
	}
	own, wake := context.WithCancelCause(ctx)
	defer wake(nil)
	if !alarm.IsZero() {
		defer time.AfterFunc(time.Until(alarm), func() { wake(errors.New("a CronJob is due")) }).Stop()
	}
	others, wakeOthers := context.WithCancel(context.WithoutCancel(ctx))
	defer wakeOthers()
	var group errgroup.Group
	var asleep []chan struct{}
	for _, node := range nodes {
		if node.Name == l.config.Node {
			continue
		}
		its := make(chan struct{})
		asleep = append(asleep, its)
		group.Go(func() error {
			cause, err := l.follower(node.Name).sleep(others, func() { close(its) })
			wake(errors.Join(errors.New(node.Name+": "+cause), err))
			return nil
		})
	}
	for _, its := range asleep {
		select {
		case <-its:
		case <-own.Done():
		}
	}
	var err error
	if own.Err() == nil {
		wokenBy, err = l.own.sleep(own, func() { l.client.Log.Info("fell asleep") })
	}
	if wokenBy == "" && own.Err() != nil {
		wokenBy = context.Cause(own).Error()
	}
	wakeOthers()
	return wokenBy, errors.Join(err, group.Wait())
}
