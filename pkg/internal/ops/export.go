package ops

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/compat/clusterfile"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/redact"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

// ExportLogs writes all that there is to know of a cluster into a folder, with secrets removed.
// A part that cannot be had leaves a file that says why. It removes nothing that is in the folder.
func ExportLogs(ctx context.Context, c *live.Cluster, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("making a folder for the logs: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("opening the folder for the logs: %w", err)
	}
	defer root.Close()
	e := exporter{root: root, known: strings.NewReplacer()}
	brief, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, unreached := c.Client(brief)
	if unreached == nil {
		unreached = knock(brief, client, live.AnswerTimeout)
	}
	if unreached == nil {
		e.known, unreached = client.SecretHider(brief)
	}
	var group errgroup.Group
	group.SetLimit(parallel.Limit)
	group.Go(func() error { return e.write("problems.txt", []byte(Problems(ctx, c)), nil) })
	group.Go(func() error {
		log, err := os.ReadFile(startLogPath(c))
		return e.write("last-start.log", log, err)
	})
	group.Go(func() error {
		file, err := clusterfile.Write(clusterfile.Describe(c.Profile), c.Env.Settings())
		return e.write("devk.yaml", file, err)
	})
	group.Go(func() error {
		if unreached != nil {
			return e.write("objects.txt", nil, unreached)
		}
		return client.Dump(brief, func(resource string, objects []byte, err error) error {
			return e.write("objects/"+resource+".yaml", objects, err)
		})
	})
	for _, node := range c.Profile.Nodes {
		group.Go(func() error { return e.node(ctx, c, node) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

type exporter struct {
	root *os.Root
	// known hides the values of the cluster's own Secrets, in whatever form they turn up.
	known *strings.Replacer
}

func (e exporter) write(name string, content []byte, failure error) error {
	if failure != nil {
		content = fmt.Appendf(content, "\n# %v\n", failure)
	}
	err := e.root.MkdirAll(path.Dir(name), 0o700)
	if err == nil {
		err = e.root.WriteFile(name, []byte(redact.Secrets(e.known.Replace(string(content)))), 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving logs: %w", err)
	}
	return nil
}

func (e exporter) node(ctx context.Context, c *live.Cluster, node state.Node) error {
	var console bytes.Buffer
	err := c.Driver.Console(ctx, c.Machine(node), &console)
	if err := e.write(node.Name+"/serial.log", console.Bytes(), err); err != nil {
		return err
	}
	var unwritten error
	err = c.OnNode(ctx, node.Name, func(runner driver.Runner) error {
		for name, script := range map[string]string{
			"journal.log": "journalctl --no-pager", "kubelet.log": "journalctl --no-pager --unit kubelet", "containerd.log": "journalctl --no-pager --unit containerd",
			"containers.txt": "crictl pods; crictl ps --all", "images.log": "crictl images", "kubernetes-version.txt": "kubelet --version; containerd --version; uname -a",
			"system.txt": "df -h; cat /proc/meminfo; ip address; ip route; systemctl --no-pager --failed", "events.txt": eventsScript(c, node),
		} {
			if script != "" {
				output, err := shell.Output(ctx, runner, "set +e\n"+script)
				unwritten = errors.Join(unwritten, e.write(path.Join(node.Name, name), []byte(output+"\n"), err))
			}
		}
		return hostcmd.Feed(func(out io.Writer) error {
			// A log that grows meanwhile is no failure. One that is compressed could not be rid of secrets.
			return shell.Stream(ctx, runner, "mkdir -p /var/log/pods; tar -c --exclude='*.gz' -C /var/log pods || [ $? = 1 ]", out)
		}, func(archive io.Reader) error {
			defer func() { _, _ = io.Copy(io.Discard, archive) }()
			return cache.EachEntry(archive, func(header *tar.Header, content io.Reader) error {
				if header.Typeflag != tar.TypeReg {
					return nil
				}
				const maxLogBytes = 64 << 20
				log, err := io.ReadAll(io.LimitReader(content, maxLogBytes))
				return e.write(path.Join(node.Name, header.Name), log, err)
			})
		})
	})
	if err != nil {
		return errors.Join(unwritten, e.write(node.Name+"/error.txt", nil, err))
	}
	return unwritten
}

// eventsScript has the first node list the cluster's events in order of time.
func eventsScript(c *live.Cluster, node state.Node) string {
	if node.Name != c.Profile.Nodes[0].Name {
		return ""
	}
	return "HOME=/run/devk kubectl --kubeconfig=/etc/kubernetes/admin.conf --request-timeout=10s events --all-namespaces"
}
