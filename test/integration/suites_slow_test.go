//go:build integration && slow

package integration

import (
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// prepared returns the path in a variable, or skips the test if nothing is there.
func prepared(t *testing.T, variable, how string) string {
	t.Helper()
	if _, err := os.Stat(os.Getenv(variable)); err != nil {
		t.Skipf("%s names no file: %s", variable, how)
	}
	return os.Getenv(variable)
}

// loadImage gives the nodes an image of these programs, under the name that a suite asks for.
func (u user) loadImage(published string, config v1.Config, programs map[string][]byte) {
	archive := filepath.Join(u.t.TempDir(), "image.tar")
	must(0, tarball.WriteToFile(archive, must(name.NewTag(published))(u.t), imageOf(u.t, config, tarOf(u.t, programs))))(u.t)
	u.devk("image", "load", archive)
}

// TestSuiteOfGatewayAPI runs the core tests of the HTTP profile, with the ingress addon beside the gateway.
func TestSuiteOfGatewayAPI(t *testing.T) {
	suite := prepared(t, "GATEWAY_SUITE", "run make conformance-gateway")
	u := newUser(t)
	u.timeout = time.Hour
	u.devk("start", "--driver=docker", "--addons=gateway,ingress")
	u.loadImage("gcr.io/k8s-staging-gateway-api/echo-basic:v20260204-monthly-2026.01-60-g28382302",
		v1.Config{Entrypoint: []string{"/echo-basic"}}, map[string][]byte{"echo-basic": []byte(readFile(t, suite+"/echo-basic"))})
	// The suite waits for all of its pods, also for a name server that only its tests of UDP ask. The cluster's own stands in.
	coreDNS := u.kubectl("get", "deployment/coredns", "--namespace=kube-system", "--output=jsonpath={..image}")
	u.devk("image", "tag", coreDNS, "registry.k8s.io/coredns/coredns:v1.12.2")

	report := filepath.Join(t.TempDir(), "report.yaml")
	got := u.try(suite+"/conformance.test", "-test.v", "-gateway-class=traefik", "-conformance-profiles=GATEWAY-HTTP",
		"-supported-features=Gateway,HTTPRoute,ReferenceGrant", "-cleanup-base-resources=false", "-report-output="+report,
		"-organization=devk", "-project=devk", "-url=https://devk.invalid", "-version=test", "-contact=nobody")
	if got.code != 0 {
		failed := strings.Join(regexp.MustCompile(`--- FAIL.*`).FindAllString(got.stdout, -1), "\n")
		t.Fatalf("the suite failed:\n%s\nIts output ends with:\n%s%s", failed, got.stdout[max(0, len(got.stdout)-20000):], got.stderr)
	}
	t.Log(readFile(t, report))
	wantIn(t, readFile(t, report), "result: success", "Failed: 0", "Passed: 33", "Skipped: 0")
}

// TestSuiteOfKubebuilder runs `make test-e2e` in a new project. The one line that is changed in it is cert-manager's URL.
func TestSuiteOfKubebuilder(t *testing.T) {
	const certManager = "CERT_MANAGER_CHART names cert-manager's chart, and CERT_MANAGER_IMAGES its images from docker save"
	scaffold := prepared(t, "OPERATOR_PROJECT", "run make test-kubebuilder")
	chart, saved := prepared(t, "CERT_MANAGER_CHART", certManager), prepared(t, "CERT_MANAGER_IMAGES", certManager)
	u, dir := newUser(t).asKind(), t.TempDir()
	u.timeout = time.Hour
	project := filepath.Join(dir, "project")
	u.run("cp", "--archive", scaffold, project)
	// The project's Makefile would fetch its tools again unless their links have the project's own path in them.
	u.run("bash", "-ec", `for tool in "$0"/bin/*-v*; do ln -sf "$tool" "${tool%-v*}"; done`, project)

	registry := u.plainRegistry()
	u.eventually(":5077", "ss", "--listening", "--tcp", "--numeric")
	push := func(repository string, image v1.Image) {
		must(0, remote.Write(must(name.ParseReference(registry+"/"+repository, name.Insecure))(t), image))(t)
	}
	push("curlimages/curl:latest", u.curlImage())
	manifests := "{apiVersion: v1, kind: Namespace, metadata: {name: cert-manager}}\n---\n"
	manifests += u.run("helm", "template", "cert-manager", chart,
		"--namespace=cert-manager", "--set=crds.enabled=true,startupapicheck.enabled=false")
	for _, image := range regexp.MustCompile(`image: "?quay.io/([^"\s]+)`).FindAllStringSubmatch(manifests, -1) {
		push(image[1], must(tarball.ImageFromPath(saved, new(must(name.NewTag("quay.io/"+image[1]))(t))))(t))
	}
	local := writeFile(t, filepath.Join(dir, "cert-manager.yaml"), strings.ReplaceAll(manifests, "quay.io/", registry+"/"))
	utils := filepath.Join(project, "test", "utils", "utils.go")
	// The URL is a format, which has to take a version.
	published := regexp.MustCompile(`https://github.com/cert-manager/\S+\.yaml`)
	writeFile(t, utils, published.ReplaceAllLiteralString(readFile(t, utils), local+"%.0s"))
	u.importBuildImages(regexp.MustCompile(`golang:[\d.]+`).FindString(readFile(t, filepath.Join(project, "Dockerfile"))))

	began := time.Now()
	output := u.with("DEVK_DRIVER=docker", "DEVK_REGISTRY_MIRROR=http://"+registry, "DEVK_INSECURE_REGISTRY="+registry).
		run("make", "--directory="+project, "test-e2e")
	t.Logf("make test-e2e took %v:\n%s", time.Since(began).Round(time.Second), output)
	wantIn(t, output, "installing CertManager", "Creating Kind cluster", "SUCCESS!", "0 Failed", "0 Skipped")
	wantEqual(t, "clusters that are left", u.sh("kind get clusters"), "")
}

// curlImage has this computer's curl, with its libraries and a shell.
func (u user) curlImage() v1.Image {
	files := map[string][]byte{}
	for _, file := range regexp.MustCompile(`/\S+`).FindAllString("/usr/bin/curl /bin/busybox "+u.run("ldd", "/usr/bin/curl"), -1) {
		files[file[1:]] = []byte(readFile(u.t, file))
	}
	shell := files["bin/busybox"]
	maps.Copy(files, map[string][]byte{"bin/sh": shell, "bin/seq": shell, "bin/sleep": shell})
	return imageOf(u.t, v1.Config{Env: []string{"PATH=/usr/bin:/bin"}}, tarOf(u.t, files))
}

// importBuildImages gives Docker the two images that the project's Dockerfile begins with. The first has
// this computer's Go, and takes modules from this computer's cache of them.
func (u user) importBuildImages(golang string) {
	modules := httptest.NewUnstartedServer(http.FileServer(http.Dir(filepath.Join(u.run("go", "env", "GOMODCACHE"), "cache", "download"))))
	modules.Listener = must(new(net.ListenConfig).Listen(u.t.Context(), "tcp", os.Getenv("LAB_IP")+":0"))(u.t)
	modules.Start()
	u.t.Cleanup(modules.Close)
	u.run("bash", "-euo", "pipefail", "-c", `cd "$0"
		mkdir bin tmp
		cp /bin/busybox bin/sh
		cp --recursive --dereference "$(go env GOROOT)" go
		tar -c bin tmp go | docker import --change "ENV PATH=/go/bin:/bin HOME=/tmp GOGC=400 GOPROXY=$2 GOFLAGS=-buildvcs=false" - "$1"
		tar -c tmp | docker import - gcr.io/distroless/static:nonroot`, u.t.TempDir(), golang, modules.URL)
}
