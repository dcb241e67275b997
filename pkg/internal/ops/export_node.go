package ops

import (
	"archive/tar"
	"context"
	"io"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/live"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/shell"
)

// nodeReport is a file of an export, and the script that prints it on a node.
type nodeReport struct{ file, script string }

func gatherNode(ctx context.Context, c *live.Cluster, node state.Node) []logPart {
	journals := []nodeReport{
		{"journal.log", "journalctl --no-pager"},
		{"kubelet.log", "journalctl --no-pager --unit kubelet"},
		{"containerd.log", "journalctl --no-pager --unit containerd"},
	}
	if node.Name == c.Profile.Nodes[0].Name {
		const events = "HOME=/run/devk kubectl --kubeconfig=/etc/kubernetes/admin.conf --request-timeout=10s events --all-namespaces"
		journals = append(journals, nodeReport{"events.txt", events})
	}
	facts := []nodeReport{
		{"containers.txt", "crictl pods; crictl ps --all"},
		{"images.log", "crictl images"},
		{"kubernetes-version.txt", "kubelet --version; containerd --version; uname -a"},
		{"system.txt", "df -h; cat /proc/meminfo; ip address; ip route; systemctl --no-pager --failed"},
	}
	parts := []logPart{consolePart(ctx, c, node, node.Name+"/serial.log")}
	err := c.Nodes().OnNode(ctx, node.Name, func(runner driver.Runner) error {
		var ofJournals, ofFacts, ofPods []logPart
		var group errgroup.Group
		group.Go(func() error {
			ofJournals = runReports(ctx, runner, node.Name, journals, true)
			return nil
		})
		group.Go(func() error {
			ofFacts = runReports(ctx, runner, node.Name, facts, false)
			return nil
		})
		group.Go(func() error {
			return eachPodLog(ctx, runner, func(name string, log []byte, err error) {
				ofPods = append(ofPods, logPart{path.Join(node.Name, name), string(log), err, true})
			})
		})
		err := group.Wait()
		parts = slices.Concat(parts, ofJournals, ofFacts, ofPods)
		return err
	})
	if err != nil {
		parts = append(parts, logPart{name: node.Name + "/error.txt", failure: err})
	}
	return parts
}

func runReports(ctx context.Context, runner driver.Runner, folder string, reports []nodeReport, quotesCluster bool) (parts []logPart) {
	var scripts []string
	for _, report := range reports {
		scripts = append(scripts, report.script)
	}
	for i, said := range shell.Transcripts(ctx, runner, scripts) {
		parts = append(parts, logPart{path.Join(folder, reports[i].file), said.Text, said.Err, quotesCluster})
	}
	return parts
}

func eachPodLog(ctx context.Context, runner driver.Runner, take func(name string, log []byte, err error)) error {
	return hostcmd.Feed(func(out io.Writer) error {
		// A log that grows meanwhile is no failure. One that the kubelet has compressed is old, and is not exported.
		return shell.Stream(ctx, runner, "mkdir -p /var/log/pods; tar -c --exclude='*.gz' -C /var/log pods || [ $? = 1 ]", out)
	}, func(archive io.Reader) error {
		defer func() { _, _ = io.Copy(io.Discard, archive) }()
		return cache.EachEntry(archive, func(header *tar.Header, content io.Reader) error {
			if header.Typeflag == tar.TypeReg {
				const maxLogBytes = 64 << 20
				log, err := io.ReadAll(io.LimitReader(content, maxLogBytes))
				take(header.Name, log, err)
			}
			return nil
		})
	})
}
