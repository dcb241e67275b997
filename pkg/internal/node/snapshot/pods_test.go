package snapshot

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"devk/pkg/internal/node/etcd"
)

// newerField stands for a field of a Kubernetes that is newer than devk's types.
const newerField = "\xfa\x07\x05newer"

func stored(t *testing.T, kind string, object interface{ Marshal() ([]byte, error) }) etcd.Item {
	raw, err := object.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	message, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: append(raw, newerField...)}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return etcd.Item{Value: append([]byte("k8s\x00"), message...)}
}

func runningPod(namespace, name string) *corev1.Pod {
	containers := []corev1.ContainerStatus{{Name: "app", Ready: true, RestartCount: 2}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}, Spec: corev1.PodSpec{NodeName: "node"},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBurstable, PodIP: "10.0.0.9", PodIPs: []corev1.PodIP{{IP: "10.0.0.9"}},
			ContainerStatuses: containers, InitContainerStatuses: containers, EphemeralContainerStatuses: containers,
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: "True"}, {Type: corev1.PodScheduled, Status: "True"}},
		},
	}
}

func TestOnlyPodsThatWereHaltedBeginAnew(t *testing.T) {
	finished := runningPod("default", "job")
	finished.Status.Phase = corev1.PodSucceeded
	spared := stored(t, "Pod", runningPod("kube-system", "coredns-now"))
	untouched := []etcd.Item{spared, stored(t, "Pod", finished), stored(t, "ConfigMap", runningPod("default", "no-pod")),
		{Value: []byte("k8s:enc:")}}
	halted := []etcd.Item{stored(t, "Pod", runningPod("default", "coredns-mine")),
		stored(t, "Pod", runningPod("kube-system", "coredns-then"))}

	if got := Halted(untouched, []etcd.Item{spared}, Halt); !reflect.DeepEqual(got, untouched) {
		t.Errorf("got %q", got)
	}
	want := corev1.PodStatus{Phase: corev1.PodPending, QOSClass: corev1.PodQOSBurstable,
		Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "True"}}}
	for _, item := range slices.Concat(Halted(halted, []etcd.Item{spared, halted[0]}, Halt), Halted(untouched[:1], untouched, HaltAll)) {
		if pod, _ := decodePod(item); !reflect.DeepEqual(pod.Status, want) || pod.Spec.NodeName != "node" ||
			!bytes.Contains(item.Value, []byte(newerField)) {
			t.Errorf("got %+v from %q", pod.Status, item.Value)
		}
	}
	if ready := ReadyPods(untouched); len(ready) != 1 || !ready["coredns-now"] {
		t.Errorf("the ready pods are %v", ready)
	}
}

func TestAnEditThatChangesNothingKeepsTheMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		message := []byte{}
		for range random.IntN(6) {
			if field := protowire.Number(1 + random.IntN(300)); random.IntN(2) == 0 {
				message = protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), random.Uint64())
			} else {
				message = protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), make([]byte, random.IntN(3)*100))
			}
		}
		// One that is cut short is kept too.
		for _, message := range [][]byte{message, message[:random.IntN(len(message)+1)]} {
			if got := editFields(message, func(_ protowire.Number, content []byte) []byte { return content }); !bytes.Equal(got, message) {
				t.Fatalf("%x became %x", message, got)
			}
		}
	}
}

func TestDataFolders(t *testing.T) {
	var items []etcd.Item
	for _, path := range []string{"/mnt/disk 1/", "/mnt/disk 1/part", "/data/in-every-snapshot",
		Volumes + "/pvc", "/", "/var", "/etc/app", "/srv/../usr"} {
		source := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path}}
		items = append(items, stored(t, "PersistentVolume",
			&corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}}))
	}
	for path, mount := range map[string]struct {
		namespace string
		readOnly  bool
	}{
		"/srv/written": {"default", false}, "/srv/read": {"default", true},
		"/var/log": {"default", false}, "/var/lib/calico": {"kube-system", false},
	} {
		pod := runningPod(mount.namespace, "pod")
		pod.Spec.Volumes = []corev1.Volume{{Name: "v",
			VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}}}
		pod.Spec.Containers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "v", ReadOnly: mount.readOnly}}}}
		items = append(items, stored(t, "Pod", pod))
	}
	if got := DataFolders(items); !slices.Equal(got, []string{"/mnt/disk 1", "/srv/written"}) {
		t.Errorf("got %q", got)
	}
}

func TestDroppedGroups(t *testing.T) {
	definitions := func(names ...string) (items []etcd.Item) {
		for _, name := range names {
			items = append(items, etcd.Item{Key: []byte("/registry/apiextensions.k8s.io/customresourcedefinitions/" + name)})
		}
		return append(items, etcd.Item{Key: []byte("/registry/configmaps/default/a.b")})
	}
	got := DroppedGroups(definitions("as.one.test", "bs.one.test", "as.two.test"), definitions("bs.one.test"))
	if !slices.Equal(got, []string{"two.test"}) {
		t.Errorf("got %q", got)
	}
}
