//go:build integration && slow

package integration

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// makersFile is a file that the lab cannot download, in the folder that DEVK_MAKERS names. CONTRIBUTING.md lists them.
func (u user) makersFile(file string) string {
	u.t.Helper()
	full := filepath.Join(os.Getenv("DEVK_MAKERS"), file)
	if _, err := os.Stat(full); err != nil {
		u.t.Skipf("the folder DEVK_MAKERS has no %s, which the lab cannot download", file)
	}
	return full
}

// savedImage reads the makers' image of a name from its archive, which is called after the name's last part.
func (u user) savedImage(published string) v1.Image {
	last, _, _ := strings.Cut(path.Base(published), ":")
	return must(tarball.ImageFromPath(u.makersFile(last+".tar"), nil))(u.t)
}

// withMakers returns a user whose cache has an addon that only its makers supply. devk checks the manifests
// against its digest, and pulls the images from a mirror. The cache is a copy, so that no other test finds them.
func (u user) withMakers(addon, manifests string, image func(published string) v1.Image, flags ...string) user {
	t := u.t
	content, cache := readFile(t, u.makersFile(manifests)), must(os.MkdirTemp(os.Getenv("LAB"), "cache"))(t)
	u.run("sh", "-c", `cd "$DEVK_CACHE" && cp --archive --link blobs images kits memos nodes "$0"`, cache)
	writeFile(t, filepath.Join(cache, "blobs", "sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(content)))), content)
	u = u.with("DEVK_CACHE=" + cache)

	const mirror = "127.0.0.1:15001"
	u.startRegistry(mirror, "")
	for published := range strings.FieldsSeq(u.devk("addons", "images", addon)) {
		must(0, remote.Write(must(name.ParseReference(mirror+"/"+path.Base(published)))(t), image(published)))(t)
	}
	u.devk(append([]string{"start", "--download-only", "--driver=docker", "--image-repository=http://" + mirror}, flags...)...)
	return u
}
