package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"devk/pkg/cluster"
)

// contentJobs work with one node, and scale its pods, images, layers, objects and files, and the profiles beside it.
func contentJobs(w world) []job {
	var others []string
	for i := 1; i < profiles*w.scale; i++ {
		others = append(others,
			fmt.Sprintf("devk start --driver=docker --wait=none --keep-context -p other%d", i), fmt.Sprint("devk stop -p other", i))
	}
	toolbox, kubectl := os.Getenv("TOOLBOX_ARCHIVE"), "docker exec kind-control-plane kubectl "
	apps := []string{"apply --filename=/pods.yaml", "wait pods --all --for=condition=Ready --timeout=5m"}
	return slices.Concat([]job{
		{cli: w.line(others...)},
		{
			cli: w.line("devk start --driver=docker", "devk image load "+toolbox, "devk kubectl -- apply --filename=@pods.yaml",
				"devk kubectl -- "+apps[1]),
			kind: w.line("kind create cluster --wait=5m --config=@kind.yaml --image="+w.kindImage, "kind load image-archive "+toolbox,
				"docker cp @pods.yaml kind-control-plane:/", kubectl+apps[0], kubectl+apps[1]),
		},
		{name: "addons enable FOLDER", cli: w.line("devk addons enable @objects"), api: with(w.cluster.EnableAddon, w.file("objects"))},
	}, imageJobs(w), readingJobs(w), stateJobs(w))
}

func imageJobs(w world) []job {
	images := w.cluster.Images()
	return []job{
		{
			name: "image load, of many images", cli: w.line("devk image load @images.tar"),
			api: with(w.cluster.LoadArchive, w.file("images.tar")), kind: w.line("kind load image-archive @images.tar"),
		},
		{
			name: "image load, of many layers", cli: w.line("devk image load @layers.tar"),
			api: with(w.cluster.LoadArchive, w.file("layers.tar")), kind: w.line("kind load image-archive @layers.tar"),
		},
		{
			name: "image load, from the engine", cli: w.line("devk image load engine:0"),
			api: with(w.cluster.LoadImage, "engine:0"), kind: w.line("kind load docker-image engine:0"),
		},
		{cli: w.line("docker builder prune --all --force", "docker image prune --force")},
		{
			name: "image build", cli: w.line("devk image build --tag=built:0 @files"),
			api: func(ctx context.Context) error {
				return images.Build(ctx, cluster.Build{Tag: "built:0", Context: w.file("files")})
			},
		},
		{cli: w.line("docker image rm --force built:0")},
		{name: "image ls", cli: w.line("devk image ls"), api: asking(images.List)},
		{
			name: "image tag", cli: w.line("devk image tag deep:0 deep:1"),
			api: func(ctx context.Context) error { return images.Tag(ctx, "deep:0", "deep:1") },
		},
		{
			name: "image save", cli: w.line("devk image save deep:0 @saved.tar"),
			api: func(ctx context.Context) error { return images.Save(ctx, "deep:0", io.Discard) },
		},
		{name: "image rm", cli: w.line("devk image rm engine:0"), api: with(images.Remove, "engine:0")},
		{name: "image prune", cli: w.line("devk image prune"), api: images.Prune},
	}
}

func readingJobs(w world) []job {
	c := w.cluster
	jobs := []job{
		{name: "status", cli: w.line("devk status"), api: asking(c.Status)},
		{name: "kubeconfig", cli: w.line("devk kubeconfig"), api: asking(c.Kubeconfig), kind: w.line("kind get kubeconfig")},
		{name: "update-context", cli: w.line("devk update-context"), kind: w.line("kind export kubeconfig")},
		{name: "profile list --light", cli: w.line("devk profile list --light"), kind: w.line("kind get clusters")},
		{name: "version", cli: w.line("devk version"), kind: w.line("kind version")},
		{name: "logs", cli: w.line("devk logs"), api: func(ctx context.Context) error { return c.WriteLogs(ctx, io.Discard, 60) }},
		{
			name: "logs --export", cli: w.line("devk logs --export=@logs"),
			api: with(c.ExportLogs, w.file("api-logs")), kind: w.line("kind export logs @kind-logs"),
		},
		{
			name: "service list", cli: w.line("devk service list"),
			api: func(ctx context.Context) error { return second(c.Services().List(ctx, "")) },
		},
	}
	for _, command := range []string{
		"ip", "profile list", "service p0 --url", "addons list", "cache list", "config export", "ssh true", "kubectl -- version",
		"cp @files /files", "cp devk:/files @copied", "tunnel --detach", "tunnel --stop",
	} {
		jobs = append(jobs, job{name: command, cli: w.line("devk " + command)})
	}
	return jobs
}

func second[T any](_ T, err error) error { return err }

func stateJobs(w world) []job {
	c := w.cluster
	return []job{
		{name: "pause", cli: w.line("devk pause --all-namespaces"), api: func(ctx context.Context) error { return c.Pause(ctx) }},
		{name: "unpause", cli: w.line("devk unpause --all-namespaces"), api: c.Unpause},
		{name: "start, when running", cli: w.line("devk start"), api: asking(c.Start)},
		{name: "snapshot save", cli: w.line("devk snapshot save full"), api: with(c.SaveSnapshot, "full")},
		{
			name: "snapshot list", cli: w.line("devk snapshot list"),
			api: func(context.Context) error { return second(c.Snapshots()) },
		},
		{
			name: "snapshot export", cli: w.line("devk snapshot export full @exported"),
			api: func(ctx context.Context) error { return cluster.Export(ctx, c, "full", w.file("api-exported")) },
		},
		{name: "snapshot restore", cli: w.line("devk snapshot restore full"), api: with(c.RestoreSnapshot, "full")},
		{name: "snapshot delete", cli: w.line("devk snapshot delete full"), api: with(c.DeleteSnapshot, "full")},
		{name: "addons disable FOLDER", cli: w.line("devk addons disable @objects"), api: with(c.DisableAddon, w.file("objects"))},
		{name: "stop", cli: w.line("devk stop"), api: c.Stop},
		{name: "start, after stop", cli: w.line("devk start"), api: asking(c.Start)},
		{name: "reset", cli: w.line("devk reset"), api: c.Reset},
		{cli: w.line("devk delete")},
		{
			name: "start --from", cli: w.line("devk start --driver=docker --from=@exported"),
			api: starting(map[string][]string{"from": {w.file("api-exported")}}),
		},
		{name: "delete", cli: w.line("devk delete"), api: c.Delete, kind: w.line("kind delete cluster")},
		{cli: w.line("devk delete --all")},
	}
}

func starting(flags map[string][]string) step {
	flags["driver"] = []string{"docker"}
	return func(ctx context.Context) error {
		c, err := cluster.New("devk", cluster.Options{Flags: flags})
		if err != nil {
			return err
		}
		return second(c.Start(ctx))
	}
}

// nodeJobs work with an empty cluster, and scale its nodes.
func nodeJobs(w world) []job {
	c, count, added := w.cluster, strconv.Itoa(w.scale), fmt.Sprintf("devk-m%02d", w.scale+1)
	toolbox := os.Getenv("TOOLBOX_ARCHIVE")
	jobs := []job{
		{
			name: "start", cli: w.line("devk start --driver=docker --nodes=" + count), api: starting(map[string][]string{"nodes": {count}}),
			kind: w.line("kind create cluster --wait=5m --config=@kind-nodes.yaml --image=" + w.kindImage),
		},
		{name: "status", cli: w.line("devk status"), api: asking(c.Status)},
		{
			name: "node list", cli: w.line("devk node list"),
			api: func(context.Context) error { return second(c.Nodes()) }, kind: w.line("kind get nodes"),
		},
		{
			name: "image load", cli: w.line("devk image load " + toolbox),
			api: with(c.LoadArchive, toolbox), kind: w.line("kind load image-archive " + toolbox),
		},
		{
			name: "logs --export", cli: w.line("devk logs --export=@logs"),
			api: with(c.ExportLogs, w.file("api-logs")), kind: w.line("kind export logs @kind-logs"),
		},
		{name: "node add", cli: w.line("devk node add"), api: c.AddWorker},
		{name: "node stop", cli: w.line("devk node stop " + added), api: with(c.StopNode, added)},
		{name: "node start", cli: w.line("devk node start " + added), api: with(c.StartNode, added)},
		{name: "node delete", cli: w.line("devk node delete " + added), api: with(c.DeleteNode, added)},
		{name: "stop", cli: w.line("devk stop"), api: c.Stop},
		{name: "start, after stop", cli: w.line("devk start"), api: asking(c.Start)},
		{name: "delete", cli: w.line("devk delete"), api: c.Delete, kind: w.line("kind delete cluster")},
	}
	for i := range jobs {
		jobs[i].name = "nodes: " + jobs[i].name
	}
	return jobs
}
