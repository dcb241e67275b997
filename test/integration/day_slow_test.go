//go:build integration && slow

package integration

import (
	"path/filepath"
	"testing"
)

func TestBuildInNode(t *testing.T) {
	u, dir := newUser(t), filepath.Join(t.TempDir(), `it's "here"`)
	u.devk("start", "--driver=docker")
	u.loadToolbox()
	writeFile(t, filepath.Join(dir, "page"), "copied")
	writeFile(t, filepath.Join(dir, "Other file"), "FROM "+toolbox+"\nARG WORD\nCOPY page /\nRUN echo \" and $WORD\" >>/page\n")
	u.devk("image", "build", "--in-node", "--tag=built:1", "--file=Other file", "--build-opt=build-arg=WORD=it's run", dir)
	u.kubectl("run", "built", "--image=built:1", "--restart=Never", "--", "cat", "/page")
	u.eventually("copied and it's run", "devk", "kubectl", "--", "logs", "built")

	writeFile(t, filepath.Join(dir, "Dockerfile"), "FROM "+toolbox+"\nRUN false\n")
	u.refused([]string{"image", "build", "--in-node", "--tag=built:1", dir}, 80, "GUEST_IMAGE_BUILD")
}
