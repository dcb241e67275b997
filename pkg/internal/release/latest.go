package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"devk/pkg/internal/report/reason"
)

const (
	latestTimeout = 15 * time.Second
	scriptLimit   = 1 << 20
)

// ErrNoAddress is the failure of a build whose address is still the placeholder.
var ErrNoAddress = errors.New("this build knows no address of releases")

// Latest returns the name of the latest release at an address. It reads the name from that release's install script,
// which every host of releases serves, while only GitHub has an API for it.
func Latest(ctx context.Context, client *http.Client, address string) (string, error) {
	if host, _, _ := strings.Cut(address, "/"); strings.HasSuffix(host, ".invalid") {
		return "", ErrNoAddress
	}
	url := "https://" + address + "/releases/latest/download/install.sh"
	version, err := versionIn(ctx, client, url)
	if err != nil {
		return "", reason.Download.New("Could not learn the latest release from {address}", "address", url).Because(err).
			WithFix("Check the network and HTTPS_PROXY, and try again.")
	}
	return version, nil
}

func versionIn(ctx context.Context, client *http.Client, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, latestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	script, err := io.ReadAll(io.LimitReader(response.Body, scriptLimit))
	if err != nil {
		return "", fmt.Errorf("reading the answer: %w", err)
	}
	match := regexp.MustCompile(`(?m)^version=(v\d[\w.+-]*)$`).FindSubmatch(script)
	if match == nil {
		return "", errors.New("the answer names no release")
	}
	return string(match[1]), nil
}
