//go:build integration

package integration

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// load returns how many bytes of layers were sent.
func (u user) load(args ...string) int {
	u.t.Helper()
	var loaded struct{ BytesSent int }
	if err := json.Unmarshal([]byte(u.devk(append([]string{"image", "load", "-o", "json"}, args...)...)), &loaded); err != nil {
		u.t.Fatal(err)
	}
	return loaded.BytesSent
}

// Images are compared by their layers, since Docker's two stores give one image different IDs.
func (u user) layersInNode(image string) string {
	u.t.Helper()
	return u.devk("ssh", "--", "crictl inspecti -o go-template --template '{{.info.imageSpec.rootfs.diff_ids}}' "+image)
}

func (u user) layersIn(engine, image string) string {
	u.t.Helper()
	return u.run(engine, "image", "inspect", "--format={{.RootFS.Layers}}", image)
}

func testImages(u user) {
	const largeSize = 6 << 20
	dir := filepath.Join(u.t.TempDir(), `it's "here"`)
	build := func(u user, engine, tag string, newLarge bool) {
		if newLarge {
			large := make([]byte, largeSize)
			_, _ = rand.Read(large)
			writeFile(u.t, filepath.Join(dir, "large"), string(large))
		}
		writeFile(u.t, filepath.Join(dir, "small"), rand.Text())
		writeFile(u.t, filepath.Join(dir, "Dockerfile"), "FROM scratch\nCOPY large /\nCOPY small /\n")
		u.run(engine, "build", "--tag="+tag, dir)
	}
	for _, engine := range []string{"docker", "podman"} {
		u.t.Run("only new layers from "+engine, func(t *testing.T) {
			u, tag := u.in(t), "from-"+engine+":1"
			build(u, engine, tag, true)
			first := u.load(tag)
			build(u, engine, tag, false)
			if again := u.load(tag); first < largeSize || again == 0 || again > 10_000 {
				t.Errorf("sent %d bytes and then %d", first, again)
			}
			wantEqual(t, "the image", u.layersInNode(tag), u.layersIn(engine, tag))
			wantEqual(t, "bytes for an unchanged image", u.load(tag), 0)
		})
	}

	u.t.Run("single layers with links and deletions", func(t *testing.T) {
		u := u.in(t)
		writeFile(t, filepath.Join(dir, "Dockerfile"),
			"FROM "+toolbox+
				"\nRUN mkdir -p /a/b && echo x >/a/b/z && ln /a/b/z /a.b && echo y >'/ü \"' && rm /bin/vi\nRUN rm -r /a && mkdir /a\n")
		u.run("docker", "build", "--network=none", "--tag=odd:1", dir)
		wantNotIn(t, u.succeed("devk", "image", "load", "--verbose", "odd:1").stderr, "whole image is saved")
		wantNotIn(t, u.run("docker", "ps", "--all"), "devk-load")
	})

	u.t.Run("archives", func(t *testing.T) {
		u, archive := u.in(t), filepath.Join(dir, "an image.tar")
		old := u.layersInNode("from-docker:1")
		build(u, "docker", "from-docker:1", true)
		u.run("docker", "save", "--output", archive, "from-docker:1")
		whole := readFile(t, archive)
		u.refused([]string{"image", "load", writeFile(t, archive+".cut", whole[:len(whole)/2])}, 80, "GUEST_IMAGE_INVALID")
		u.typing(whole[:len(whole)/2]).refused([]string{"image", "load", "-"}, 80, "cut off")
		u.run("podman", "build", "--arch=s390x", "--tag=foreign:1", dir)
		u.run("podman", "save", "--output", archive+".foreign", "foreign:1")
		u.refused([]string{"image", "load", "--tag=from-docker:1", archive + ".foreign"}, 80, "linux/s390x")
		u.refused([]string{"image", "load", "--tag=from-docker:1", "foreign:1"}, 80, "GUEST_IMAGE_PLATFORM")
		wantEqual(t, "the image after failed loads", u.layersInNode("from-docker:1"), old)

		u.run("gzip", "--keep", "--fast", archive)
		u.load(archive + ".gz")
		wantEqual(t, "the image", u.layersInNode("from-docker:1"), u.layersIn("docker", "from-docker:1"))
		u.run("podman", "save", "--format=oci-dir", "--output", filepath.Join(dir, "layout"), "from-podman:1")
		u.load("--tag=layout:1", filepath.Join(dir, "layout"))
		u.load(os.Getenv("TOOLBOX_ARCHIVE"))
		wantIn(t, u.devk("image", "ls"), "docker.io/library/layout:1", toolbox)
	})

	u.t.Run("before containerd listens", func(t *testing.T) {
		u := u.in(t)
		u.devk("ssh", "--",
			"systemctl stop containerd; rm -f /run/containerd/containerd.sock; "+
				"systemd-run --no-block sh -c 'sleep 3; systemctl start containerd'")
		u.load("--tag=early:1", "from-docker:1")
		wantIn(t, u.devk("ssh", "--", "ctr --namespace k8s.io images ls --quiet"), "library/early:1")
	})

	u.t.Run("names", func(t *testing.T) {
		u := u.in(t)
		u.refused([]string{"image", "load", "from-dokcer:1"}, 85, "Did you mean: from-docker:1")
		u.refused([]string{"image", "rm", "from-docker:2"}, 85, "Did you mean: from-docker:1")
		wantIn(t, u.succeed("devk", "image", "load", "--tag=newest", "from-docker:1").stderr, "GUEST_IMAGE_LATEST")
		u.devk("image", "tag", "newest", "other:2")
		u.devk("image", "rm", "newest", "from-podman:1")
		list := u.devk("image", "ls")
		wantIn(t, list, "library/other:2", "library/from-docker:1")
		wantNotIn(t, list, "newest", "from-podman")
		u.devk("image", "save", "other:2", filepath.Join(dir, "saved.tar"))
		wantIn(t, u.run("docker", "load", "--input", filepath.Join(dir, "saved.tar")), "other:2")

		// A node has Kubernetes' own images only unpacked, and the lab has no registry to fetch their layers from.
		proxy := u.kubectl("get", "daemonset/kube-proxy", "--namespace=kube-system", "--output=jsonpath={..image}")
		u.devk("image", "save", proxy, filepath.Join(dir, "proxy.tar"))
		wantIn(t, u.run("docker", "load", "--input", filepath.Join(dir, "proxy.tar")), proxy)
	})
}
