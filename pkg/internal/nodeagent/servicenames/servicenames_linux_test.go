package servicenames

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func service(name string, addresses ...string) *corev1.Service {
	return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "io"}, Spec: corev1.ServiceSpec{ClusterIPs: addresses}}
}

func TestBlock(t *testing.T) {
	got := block([]*corev1.Service{service("docker", "10.0.0.1", "fd00::1"), service("headless", "None"), service("external")}, "own.test")
	if want := begin + "10.0.0.1 docker.io.svc.own.test docker.io.svc\nfd00::1 docker.io.svc.own.test docker.io.svc\n" + end; got != want {
		t.Errorf("got:\n%s", got)
	}
}

// As Services come and go, and others add lines, those lines stay whole and the file has just the last block.
func TestOtherLinesStay(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "hosts")
	file, theirs := "127.0.0.1 localhost", "127.0.0.1 localhost\n"
	for round := range 200 {
		var services []*corev1.Service
		for i := range random.IntN(6) {
			services = append(services, service(fmt.Sprint("s", random.IntN(100)), fmt.Sprint("10.0.0.", i)))
		}
		wanted := block(services, "cluster.local")
		if err := os.WriteFile(path, []byte(file), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := rewrite(path, func(old string) string { return withBlock(old, wanted) }); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(path)
		if file = string(got); !strings.Contains(file, wanted) || strings.Replace(file, wanted, "", 1) != theirs {
			t.Fatalf("the file is:\n%s", file)
		}
		if line := fmt.Sprintf("192.0.2.1 line%d\n", round); random.IntN(4) == 0 {
			file, theirs = file+line, theirs+line
		}
	}
}
