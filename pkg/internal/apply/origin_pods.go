package apply

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/workload/images"
)

// arrivals says how far the loading of a snapshot has come.
type arrivals struct {
	// ended is closed once every node has its volumes and images.
	ended chan struct{}
	// onLead has a key for each image that the lead control plane has been given.
	onLead sync.Map
}

func (a *arrivals) note(names ...string) {
	for _, name := range names {
		a.onLead.Store(name, true)
	}
}

func (a *arrivals) lacks(image string) bool {
	name, _ := images.Normalize(image)
	_, has := a.onLead.Load(name)
	return !has
}

// putPods gives etcd the snapshot's pods once the nodes have all their files. An app that started sooner would fail for want
// of its database, and then back off. But webhooks need only the API server and are slow to count as ready, so theirs go ahead.
func (o origin) putPods(ctx context.Context, settled snapshot.Settled, loading *arrivals) error {
	whileLoading, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-loading.ended:
			cancel()
		case <-whileLoading.Done():
		}
	}()
	rest, ahead := slices.Clone(settled.Pods), settled.WebhookPods(o.states.roster.lead().Name)
	if len(ahead) > 0 && o.servesAPI(whileLoading) != nil {
		ahead = nil
	}
	for _, pod := range ahead {
		if kube.Retry(whileLoading, func() error {
			if slices.ContainsFunc(pod.Images, loading.lacks) {
				return errors.New("an image is still being loaded")
			}
			return nil
		}) != nil {
			break
		}
		if err := o.put(ctx, "webhooks' pods", []etcd.Item{pod.Item}); err != nil {
			return err
		}
		rest = slices.DeleteFunc(rest, func(item etcd.Item) bool { return bytes.Equal(item.Key, pod.Item.Key) })
	}
	if <-whileLoading.Done(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return o.put(ctx, "pods", rest)
}
