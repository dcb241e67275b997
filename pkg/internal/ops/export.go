package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/compat/clusterfile"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/redact"
	"devk/pkg/internal/sys/parallel"
)

// ExportLogs writes all that there is to know of a cluster into a folder, with secrets removed. A part that cannot be had
// leaves a file that says why, and left-out.txt names what could not be filtered. It removes nothing that is in the folder.
func ExportLogs(ctx context.Context, c *live.Cluster, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("making a folder for the logs: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("opening the folder for the logs: %w", err)
	}
	defer root.Close()

	// Nothing is written until all has been read. The Secrets come last, so that the filter knows each that is in the text.
	parts, collections := gatherExport(ctx, c)
	unreadable := c.Secrets().Learn(ctx)

	filter := c.Env.Filter
	var leftOut []string
	var pending []func() exportFile
	for _, part := range parts {
		if part.quotesCluster && unreadable != nil {
			leftOut = append(leftOut, part.name)
		} else {
			pending = append(pending, func() exportFile { return filterPart(filter, part) })
		}
	}
	for _, collection := range collections {
		if name := "objects/" + collection.Resource + ".yaml"; unreadable != nil {
			leftOut = append(leftOut, name)
		} else {
			pending = append(pending, func() exportFile { return filterObjects(filter, name, collection) })
		}
	}
	if len(leftOut) > 0 {
		note := leftOutNote("the files that are listed below", unreadable) + "\n" + strings.Join(leftOut, "\n") + "\n"
		pending = append(pending, func() exportFile { return filterPart(filter, logPart{name: "left-out.txt", text: note}) })
		c.Env.Report.Info("The Secrets cannot be read, so some logs were left out. {path} lists them",
			"path", path.Join(dir, "left-out.txt"))
	}
	// Filtering is bound by the CPU, so it gets all cores.
	filtered := make([]exportFile, len(pending))
	_ = parallel.All(pending, func(i int, produce func() exportFile) error {
		filtered[i] = produce()
		return nil
	})
	return cmp.Or(writeExport(root, filtered), ctx.Err())
}

func gatherExport(ctx context.Context, c *live.Cluster) (parts []logPart, collections []kube.Collection) {
	var problems string
	var unreached error
	ofNodes := make([][]logPart, len(c.Profile.Nodes))
	var group errgroup.Group
	group.SetLimit(parallel.Limit)
	group.Go(func() error {
		problems = Problems(ctx, c)
		return nil
	})
	group.Go(func() error {
		collections, unreached = gatherObjects(ctx, c)
		return nil
	})
	for i, node := range c.Profile.Nodes {
		group.Go(func() error {
			ofNodes[i] = gatherNode(ctx, c, node)
			return nil
		})
	}
	_ = group.Wait()

	settings, err := clusterfile.Write(clusterfile.Describe(c.Profile), c.Env.Settings())
	parts = []logPart{
		{name: "problems.txt", text: problems},
		startLogPart(c, "last-start.log"),
		{name: "devk.yaml", text: string(settings), failure: err},
	}
	if unreached != nil {
		parts = append(parts, logPart{name: "objects.txt", failure: unreached})
	}
	return append(parts, slices.Concat(ofNodes...)...), collections
}

func gatherObjects(ctx context.Context, c *live.Cluster) ([]kube.Collection, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := c.API().Client(ctx)
	if err == nil {
		err = probeAPI(ctx, client, live.Stretch(c.Profile, live.AnswerTimeout))
	}
	if err != nil {
		return nil, err
	}
	return client.Dump(ctx)
}

// exportFile has passed the filter.
type exportFile struct {
	name    string
	content []byte
}

func newExportFile(filter *redact.Filter, name string, filtered []byte, failure error) exportFile {
	if failure != nil {
		filtered = fmt.Appendf(filtered, "\n# %v\n", filter.Error(failure))
	}
	return exportFile{name, filtered}
}

func filterPart(filter *redact.Filter, part logPart) exportFile {
	// The folder of a pod's log is named after the pod and the container, and such a name can be a Secret's value too.
	if node, pod, isOfPod := strings.Cut(part.name, "/pods/"); isOfPod {
		part.name = node + "/pods/" + filter.Text(pod)
	}
	return newExportFile(filter, part.name, []byte(filter.Text(part.text)), part.failure)
}

func filterObjects(filter *redact.Filter, name string, collection kube.Collection) exportFile {
	if collection.Failure != nil {
		return newExportFile(filter, name, nil, collection.Failure)
	}
	for _, object := range collection.Objects {
		filter.Object(object)
	}
	content, err := yaml.Marshal(collection.Objects)
	return newExportFile(filter, name, content, err)
}

func writeExport(root *os.Root, files []exportFile) (failures error) {
	written := map[string]bool{}
	for _, file := range files {
		// Two names may have become the same by being filtered.
		for written[file.name] {
			file.name += "+"
		}
		written[file.name] = true
		err := root.MkdirAll(path.Dir(file.name), 0o700)
		if err == nil {
			err = root.WriteFile(file.name, file.content, 0o600)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("saving logs: %w", err))
		}
	}
	return failures
}
