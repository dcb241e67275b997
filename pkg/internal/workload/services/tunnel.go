package services

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
)

const loadBalancers = "spec.type=LoadBalancer"

// Tunnel serves each LoadBalancer Service on the same ports of one of this computer's addresses.
type Tunnel struct {
	Forwarder
	Client  *kube.Client
	Address netip.Addr
	Report  event.Reporter

	// forwards is by the address in the cluster. A port that could not be had is nil.
	forwards map[netip.AddrPort]*Forward
}

// Run follows the Services until ctx ends, and then takes its address off them.
func (t *Tunnel) Run(ctx context.Context) error {
	t.forwards = map[netip.AddrPort]*Forward{}
	err := t.Client.Follow(ctx, allServices, loadBalancers, func() error { return t.update(ctx, true) })
	tidyCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if tidyErr := t.update(tidyCtx, false); ctx.Err() != nil {
		return tidyErr
	}
	return reason.NotRunning.Wrap(err, "The cluster stopped answering")
}

func (t *Tunnel) update(ctx context.Context, open bool) error {
	list, err := kube.Get[corev1.ServiceList](ctx, t.Client, allServices+"?fieldSelector="+loadBalancers)
	targets, wanted := make([][]netip.AddrPort, len(list.Items)), map[netip.AddrPort]bool{}
	for i, service := range list.Items {
		for _, port := range TCPPorts(service) {
			if target, err := Inside(service, port); err == nil && open {
				targets[i], wanted[target] = append(targets[i], target), true
			}
		}
	}
	for target, forward := range t.forwards {
		if !wanted[target] {
			if delete(t.forwards, target); forward != nil {
				forward.Close()
			}
		}
	}
	for i, service := range list.Items {
		served := false
		for _, target := range targets[i] {
			served = t.open(ctx, service, target) || served
		}
		err = errors.Join(err, t.announce(ctx, service, served))
	}
	return err
}

func (t *Tunnel) open(ctx context.Context, service corev1.Service, target netip.AddrPort) bool {
	previous, tried := t.forwards[target]
	if previous != nil {
		return true
	}
	forward, err := t.Listen(ctx, netip.AddrPortFrom(t.Address, target.Port()), target)
	if t.forwards[target] = forward; err == nil {
		t.Report.Info("Forwarding {address} to {name}", "address", forward.Address.String(), "name", service.Namespace+"/"+service.Name)
	} else if !tried {
		t.Report.Warn(reason.Of(err).WithFix("Run: {command}", "command", "devk service -n "+service.Namespace+" "+service.Name))
	}
	return err == nil
}

// announce puts the tunnel's address first in the Service's status, or takes it out.
// Its mode keeps kube-proxy from claiming the address inside the node.
func (t *Tunnel) announce(ctx context.Context, service corev1.Service, served bool) error {
	own := corev1.LoadBalancerIngress{IP: dialable(t.Address).String(), IPMode: new(corev1.LoadBalancerIPModeProxy)}
	before := service.Status.LoadBalancer.Ingress
	after := slices.DeleteFunc(slices.Clone(before), func(entry corev1.LoadBalancerIngress) bool { return entry.IP == own.IP })
	if served {
		after = slices.Insert(after, 0, own)
	}
	if len(after) == len(before) {
		return nil
	}
	ingress, err := json.Marshal(after)
	if err != nil {
		return err
	}
	patch := `{"status":{"loadBalancer":{"ingress":` + string(ingress) + `}}}`
	err = t.Client.Patch(ctx, "/api/v1/namespaces/"+service.Namespace+"/services/"+service.Name+"/status", types.MergePatchType, []byte(patch))
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		// It has just been deleted, or has changed its type.
		return nil
	}
	return err
}
