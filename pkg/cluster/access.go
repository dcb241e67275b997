package cluster

import (
	"context"
	"io"
	"strings"

	"k8s.io/client-go/rest"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/kubeconfig"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/redact"
)

func (c *Cluster) api(ctx context.Context) (address string, keys pki.Bundle, err error) {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return "", keys, err
	}
	return opened.API(ctx)
}

// RESTConfig returns the administrator's config of a running cluster.
func (c *Cluster) RESTConfig(ctx context.Context) (*rest.Config, error) {
	address, keys, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	return kube.Config(address, keys), nil
}

// Kubeconfig returns a kubeconfig that has this running cluster alone, with its keys in it.
func (c *Cluster) Kubeconfig(ctx context.Context) ([]byte, error) {
	address, keys, err := c.api(ctx)
	if err != nil {
		return nil, err
	}
	return kubeconfig.Alone(c.name, address, keys)
}

// WriteLogs writes the last lines of each log of each node, running or not, with secrets in their usual forms removed.
func (c *Cluster) WriteLogs(ctx context.Context, out io.Writer, lines int) error {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return err
	}
	var logs strings.Builder
	for _, node := range opened.Profile.Nodes {
		logs.WriteString("\n==> the node " + node.Name + " <==\n")
		if err := ops.Logs(ctx, opened, node.Name, lines, &logs); err != nil {
			return err
		}
	}
	_, err = io.WriteString(out, redact.Secrets(logs.String()))
	return err
}
