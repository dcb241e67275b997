package sleep

import (
	"encoding/binary"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"devk/pkg/internal/nodeagent/procs"
)

func TestNextRun(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 30, 0, time.UTC)
	for _, c := range []struct {
		spec batchv1.CronJobSpec
		want string
	}{
		{batchv1.CronJobSpec{Schedule: "*/5 * * * *"}, "2027-01-02T12:05:00Z"},
		{batchv1.CronJobSpec{Schedule: "0 9 * * *", TimeZone: new("Asia/Kolkata")}, "2027-01-03T03:30:00Z"},
		{batchv1.CronJobSpec{Schedule: "@every 1h"}, "2027-01-02T12:30:30Z"},
		{batchv1.CronJobSpec{Schedule: "0 0 30 2 *"}, "0001-01-01T00:00:00Z"},
		{batchv1.CronJobSpec{Schedule: "* * * * *", Suspend: new(true)}, "0001-01-01T00:00:00Z"},
	} {
		created := metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-150 * time.Minute))}
		got, err := nextRun(&batchv1.CronJob{ObjectMeta: created, Spec: c.spec}, now)
		if err != nil || got.UTC().Format(time.RFC3339) != c.want {
			t.Errorf("%s: got %s, %v, want %s", c.spec.Schedule, got, err, c.want)
		}
	}
	if _, err := nextRun(&batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "soon"}}, now); err == nil {
		t.Error("a schedule that cannot be read counts as none")
	}
}

// TestKnocks sends packets of both families, with any options and flags, through the kernel's filter and the reader behind it.
func TestKnocks(t *testing.T) {
	filter, err := bpf.NewVM(knockFilter())
	if err != nil {
		t.Fatal(err)
	}
	random := rand.NewChaCha8([32]byte{1})
	for range 5000 {
		packet := make([]byte, 100)
		_, _ = random.Read(packet)
		protocol := []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_ICMP}[packet[99]%3]
		length, address := 40, packet[24:40]
		if packet[98]%2 == 0 {
			packet[0], packet[6] = 0x60, protocol
		} else {
			length, address = 20+4*int(packet[97]%11), packet[16:20]
			packet[0], packet[9] = 0x40|byte(length/4), protocol
		}
		kept, err := filter.Run(packet)
		wanted := protocol == unix.IPPROTO_UDP || protocol == unix.IPPROTO_TCP && packet[length+13]&0x12 == 0x02
		if err != nil || kept > 0 != wanted {
			t.Fatalf("the filter kept %d bytes of %x: %v", kept, packet, err)
		}
		want := addressOf(address, binary.BigEndian.Uint16(packet[length+2:]))
		if its, to := destination(packet[:headerBytes]); its != protocol || to != want {
			t.Fatalf("got %d to %s, want %d to %s", its, to, protocol, want)
		}
		// A packet that is cut short anywhere must not panic.
		destination(packet[:packet[96]%headerBytes])
	}
}

func TestOwnSocketIsListed(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	all, err := listSockets()
	var own []socket
	for inode := range socketsOf(procs.Process{ID: os.Getpid()}) {
		own = append(own, all[inode])
	}
	want := socket{netip.MustParseAddrPort(listener.Addr().String()), netip.MustParseAddrPort("0.0.0.0:0"), true}
	if err != nil || !slices.Contains(own, want) {
		t.Errorf("got %v, %v, want %v among them", own, err, want)
	}
}

func TestOnlyWhatSleepsIsWoken(t *testing.T) {
	seen := traffic{
		network: network{[]netip.Addr{netip.MustParseAddr("192.168.49.2")}, []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}},
		served:  map[uint16]bool{22: false, 8443: true},
	}
	for address, want := range map[string]bool{
		"192.168.49.2:8443": true, "192.168.49.2:30080": true, "127.0.0.1:2379": true, "10.244.0.5:22": true,
		"192.168.49.2:22": false, "192.168.49.1:5000": false,
	} {
		if seen.wakes(netip.MustParseAddrPort(address)) != want {
			t.Errorf("a connection to %s should wake the node: %t", address, want)
		}
	}
}
