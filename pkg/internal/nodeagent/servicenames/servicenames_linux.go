// Package servicenames lets a node resolve the names of Services, so that it can pull from a registry that runs in the cluster.
//
// The names go into the hosts file. A resolver in between would fail every look-up of the node while it is down,
// and the cluster's own DNS forwards to the node's.
package servicenames

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/spec"
)

const (
	begin, end = "# BEGIN Services of devk\n", "# END Services of devk\n"
	hostsPath  = "/etc/hosts"
	// lockPath is taken by the scripts that add other names too.
	lockPath = "/run/devk/peers.run"
	// copies are the hosts files of pods. One on the node's network has a copy of the node's, whose names must not go stale.
	copies = "/var/lib/kubelet/pods/*/etc-hosts"
)

// Run keeps the node's hosts file in line with the Services until ctx ends.
func Run(ctx context.Context, client *api.Client, config spec.Config) error {
	queue := api.NewQueue(ctx, client.Log)
	services := client.Services().Mirror(ctx, api.Watch[*corev1.Service]{
		Changed: func(*corev1.Service) { queue.Add(hostsPath) },
		Trim: func(service *corev1.Service) {
			service.Annotations, service.Labels, service.Spec = nil, nil, corev1.ServiceSpec{ClusterIPs: service.Spec.ClusterIPs}
		},
	})
	if err := services.Await(ctx); err != nil {
		return err
	}
	queue.Add(hostsPath)
	queue.Work(ctx, 1, func(context.Context, string) error {
		if err := publish(block(services.List(), config.ServiceDomain)); err != nil {
			return err
		}
		// An engine writes the file anew when the node joins another network.
		return api.Later(time.Minute)
	})
	return nil
}

// block has no NAME.NAMESPACE, by which a Service could pass for a site such as docker.io.
func block(services []*corev1.Service, domain string) string {
	var lines []string
	for _, service := range services {
		name := service.Name + "." + service.Namespace + ".svc"
		for _, text := range service.Spec.ClusterIPs {
			if address, err := netip.ParseAddr(text); err == nil {
				lines = append(lines, fmt.Sprintf("%s %s.%s %s\n", address, name, domain, name))
			}
		}
	}
	slices.Sort(lines)
	return begin + strings.Join(lines, "") + end
}

// withBlock puts a block in the place of the last one, or at the end.
func withBlock(file, block string) string {
	before, rest, _ := strings.Cut(file, begin)
	_, after, closed := strings.Cut(rest, end)
	if !closed {
		// The lines that follow a lone first line may be anybody's.
		after = rest
	}
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	return before + block + after
}

func publish(block string) error {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o755); err != nil {
		return err
	}
	lock, err := os.OpenFile(lockPath, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("locking the hosts file: %w", err)
	}
	failures := rewrite(hostsPath, func(file string) string { return withBlock(file, block) })
	// The pattern is well formed.
	pods, _ := filepath.Glob(copies)
	for _, path := range pods {
		err := rewrite(path, func(file string) string {
			if !strings.Contains(file, begin) {
				return file
			}
			return withBlock(file, block)
		})
		if !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// rewrite writes in place, since a container's hosts file is a bind mount. It never empties the file, which others may be reading.
func rewrite(path string, change func(string) string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	now := change(string(old))
	if now == string(old) {
		return nil
	}
	// Until the file is cut to its length, what is left of its old end is empty lines.
	if _, err := file.WriteAt([]byte(now+strings.Repeat("\n", max(0, len(old)-len(now)))), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(now)))
}
