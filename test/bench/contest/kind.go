package contest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// LoadKind gives the engine kind's node image, and returns its name. KIND_IMAGE is a file from `docker save`,
// since a new lab has no image and cannot pull one. The name is empty if kind takes no part.
func LoadKind(ctx context.Context) (image string, _ error) {
	if _, missing := exec.LookPath("kind"); missing != nil || os.Getenv("KIND_IMAGE") == "" {
		fmt.Fprintln(os.Stderr, "kind takes no part: it needs kind on the PATH, and KIND_IMAGE naming a node image from `docker save`")
		return "", nil //nolint:nilerr // The other contenders can still be compared.
	}
	loaded, err := Execute(ctx, nil, "docker", "load", "--quiet", "--input", os.Getenv("KIND_IMAGE"))
	return loaded[strings.LastIndex(loaded, " ")+1:], err
}
