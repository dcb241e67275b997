package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/kube/secrets"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/report/redact"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
)

// secretsTimeout bounds each way of reading a cluster's Secrets.
const secretsTimeout = time.Minute

// LearnSecrets teaches the filter the cluster's secret values. Call it after reading what the cluster has said, so that
// it sees every Secret that could be in that text. If it fails, that text must be left out of any report.
func (c *Cluster) LearnSecrets(ctx context.Context) error {
	fromEtcd := c.learnFromEtcd(ctx)
	patience := secretsTimeout
	if fromEtcd == nil {
		// The API server can then add only what was written during the reading.
		patience = AnswerTimeout / 2
	}
	fromAPI := c.learnFromAPI(ctx, patience)
	c.Env.Log.Debug("read the Secrets, to hide them", "etcd", fromEtcd, "api", fromAPI)
	if fromEtcd == nil || fromAPI == nil {
		return nil
	}
	return fmt.Errorf("from etcd: %w; from the API server: %w", fromEtcd, fromAPI)
}

// LearnNewSecrets is a cheaper LearnSecrets for a caller that has called that a moment ago.
func (c *Cluster) LearnNewSecrets(ctx context.Context) error {
	if c.learnFromAPI(ctx, AnswerTimeout) == nil {
		return nil
	}
	return c.LearnSecrets(ctx)
}

// learnFromEtcd succeeds if the files of at least one member could be read.
func (c *Cluster) learnFromEtcd(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, secretsTimeout)
	defer cancel()
	members := slices.DeleteFunc(slices.Clone(c.Profile.Nodes), func(node state.Node) bool { return !node.Etcd })
	var read atomic.Bool
	failures := make([]error, len(members))
	_ = parallel.All(members, func(i int, node state.Node) error {
		failures[i] = c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
			found, err := secrets.LearnFromEtcd(ctx, runner, c.Env.Filter)
			if err == nil && !found {
				return errors.New("its files hold no objects")
			} else if err == nil {
				read.Store(true)
			}
			return err
		})
		return nil
	})
	// A cluster that never served has taken no Secret from anybody.
	if read.Load() || !c.Profile.Bootstrapped {
		return nil
	}
	return cmp.Or(errors.Join(failures...), errors.New("no node runs it"))
}

func (c *Cluster) learnFromAPI(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	// An API server that hangs must not use up the time that a large cluster's lists need.
	brief, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	if err := client.Check(brief, "/api/v1/secrets?limit=1"); err != nil {
		return err
	}
	return secrets.LearnFromAPI(ctx, client, c.Env.Filter)
}

// Screen makes a command's failure fit to be reported, since its cause may repeat what the cluster said. The filter
// learns the cluster's secrets, or else withholds the quotes of pods and components.
func (c *Cluster) Screen(ctx context.Context, failure error) error {
	if failure == nil || reason.Of(failure).Cause == nil {
		return failure
	}
	if c.LearnSecrets(ctx) != nil {
		c.Env.Filter.Withhold(redact.Quotes(failure))
	}
	return c.Env.Filter.Error(failure)
}
