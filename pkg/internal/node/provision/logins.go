package provision

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"devk/pkg/internal/report/reason"
)

// RegistryLogins gives the kubelet the user's Docker logins for some registries,
// as Docker's config and credential helpers have them now.
func RegistryLogins(ctx context.Context, registries []string) (Change, error) {
	config := struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}{map[string]authn.AuthConfig{}}
	for _, host := range registries {
		login, err := lookUpLogin(ctx, host)
		if err != nil || login.Password == "" {
			return Change{}, reason.NoLogin.New("Docker has no password for {registry}", "registry", host).Because(err).
				WithFix("Run: {command}", "command", "docker login "+host)
		}
		config.Auths[host] = login
	}
	data, err := json.Marshal(config)
	if err != nil {
		return Change{}, fmt.Errorf("encoding registry logins: %w", err)
	}
	return loginsChange(string(data)), nil
}

func loginsChange(config string) Change {
	return Change{
		Name:  "registry-logins",
		Files: []File{{Path: "/var/lib/kubelet/config.json", Data: config, Secret: true}},
		// The kubelet would go on with what it has read for five minutes.
		Script: `[ -z "$updating" ] || systemctl try-restart kubelet`,
	}
}

func lookUpLogin(ctx context.Context, host string) (authn.AuthConfig, error) {
	registry, err := name.NewRegistry(host)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	source, err := authn.Resolve(ctx, authn.DefaultKeychain, registry)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	login, err := authn.Authorization(ctx, source)
	if err != nil {
		return authn.AuthConfig{}, err
	}
	return authn.AuthConfig{Username: login.Username, Password: login.Password}, nil
}
