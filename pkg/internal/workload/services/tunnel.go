package services

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"devk/pkg/config"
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

	// A port that could not be had is nil among forwards.
	forwards map[route]*Forward
	// named has the ports that the user has been told are not forwarded.
	named map[string]bool
}

// route is an address in the cluster, and its Service's loadBalancerSourceRanges.
type route struct {
	target  netip.AddrPort
	clients string
	udp     bool
}

func (t *Tunnel) routesOf(service corev1.Service) (routes []route) {
	// One with a class is for that class's controller.
	if service.Spec.LoadBalancerClass != nil {
		return nil
	}
	clients := cmp.Or(strings.Join(service.Spec.LoadBalancerSourceRanges, ","),
		service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey])
	for _, port := range service.Spec.Ports {
		name := fmt.Sprintf("%s/%s:%d/%s", service.Namespace, service.Name, port.Port, port.Protocol)
		if target, err := Inside(service, port); err == nil && port.Protocol != corev1.ProtocolSCTP {
			routes = append(routes, route{target, clients, port.Protocol == corev1.ProtocolUDP})
		} else if !t.named[name] {
			t.named[name] = true
			t.Report.Warn(reason.ServiceNotReady.New("{name} is not forwarded, since a tunnel carries only TCP and UDP", "name", name).
				WithFix("Reach it from a pod, or at its node port where there is a route to the node."))
		}
	}
	return routes
}

// Run follows the Services until ctx ends, and then takes its address off them.
func (t *Tunnel) Run(ctx context.Context) error {
	t.forwards, t.named = map[route]*Forward{}, map[string]bool{}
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
	targets, wanted := make([][]route, len(list.Items)), map[route]bool{}
	for i, service := range list.Items {
		for _, target := range t.routesOf(service) {
			if open {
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

func (t *Tunnel) open(ctx context.Context, service corev1.Service, way route) bool {
	previous, tried := t.forwards[way]
	if previous != nil {
		return true
	}
	var clients []netip.Prefix
	for _, text := range config.SplitList([]string{way.clients}) {
		// One that cannot be read admits nobody.
		allowed, _ := netip.ParsePrefix(text)
		clients = append(clients, allowed)
	}
	listen, protocol := t.Listen, ""
	if way.udp {
		listen, protocol = t.ListenUDP, "/udp"
	}
	forward, err := listen(ctx, netip.AddrPortFrom(t.Address, way.target.Port()), way.target, clients...)
	if t.forwards[way] = forward; err == nil {
		t.Report.Info("Forwarding {address} to {name}", "address", forward.Address.String()+protocol,
			"name", service.Namespace+"/"+service.Name)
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
	// The node agent writes the same list, so this write counts only if the list is still as it was read.
	patch := `{"metadata":{"resourceVersion":"` + service.ResourceVersion +
		`"},"status":{"loadBalancer":{"ingress":` + string(ingress) + `}}}`
	path := "/api/v1/namespaces/" + service.Namespace + "/services/" + service.Name + "/status"
	err = t.Client.Patch(ctx, path, types.MergePatchType, []byte(patch))
	if apierrors.IsConflict(err) {
		if service, err = kube.Get[corev1.Service](ctx, t.Client, path); err == nil {
			return t.announce(ctx, service, served)
		}
	}
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		// It has just been deleted, or has changed its type.
		return nil
	}
	return err
}
