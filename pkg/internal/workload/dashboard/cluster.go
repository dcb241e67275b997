package dashboard

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/workload/services"
)

// These are objects of the dashboard addon.
const (
	accountPath = "/api/v1/namespaces/kube-system/serviceaccounts/devk-dashboard"
	servicePath = "/api/v1/namespaces/kube-system/services/headlamp"
)

// A token lasts as briefly as Kubernetes allows. It is replaced much sooner, since a restore or a reset may have replaced its account.
const tokenLife, tokenUse = 10 * time.Minute, 30 * time.Second

// IsInstalled reports whether the cluster has the addon's objects.
func IsInstalled(ctx context.Context, client *kube.Client) (bool, error) {
	return client.Exists(ctx, accountPath)
}

// Await returns once Headlamp has a ready pod.
func Await(ctx context.Context, client *kube.Client) error {
	service, err := kube.Get[corev1.Service](ctx, client, servicePath)
	if err != nil {
		return err
	}
	return services.Await(ctx, client, service)
}

// Access is where Headlamp is in the cluster's network, and a token of the account that its user acts as.
type Access struct {
	Address netip.AddrPort
	Token   string
}

// Login keeps an Access fresh.
type Login struct {
	// Connect is asked for each new token, since the API server may have moved in a restart.
	Connect func(context.Context) (*kube.Client, error)

	mu     sync.Mutex
	access Access
	made   time.Time
}

// Current returns an Access that is good for some minutes more.
func (l *Login) Current(ctx context.Context) (Access, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.made) < tokenUse {
		return l.access, nil
	}
	access, err := l.renew(ctx)
	if err != nil {
		return Access{}, fmt.Errorf("logging in to the dashboard: %w", err)
	}
	// Without its monotonic reading, the time goes on while this computer sleeps, as the token's does.
	l.access, l.made = access, time.Now().Round(0)
	return access, nil
}

func (l *Login) renew(ctx context.Context) (access Access, _ error) {
	client, err := l.Connect(ctx)
	if err != nil {
		return access, err
	}
	service, err := kube.Get[corev1.Service](ctx, client, servicePath)
	if err != nil {
		return access, err
	}
	if access.Address, err = services.Inside(service, corev1.ServicePort{Port: 80}); err != nil {
		return access, err
	}
	granted, err := kube.Create(ctx, client, accountPath+"/token", authenticationv1.TokenRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenRequest"},
		Spec:     authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))},
	})
	access.Token = granted.Status.Token
	return access, err
}
