package policy

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"devk/pkg/internal/nodeagent/nstest"
	"devk/pkg/internal/nodeagent/spec"
)

// The tests' own network namespace is the node "here".
func TestMain(m *testing.M) { os.Exit(nstest.Run(m)) }

// node wires hosts to the tests' own network namespace, as the CNI plug-ins ptp and bridge do.
type node struct {
	t        testing.TB
	firewall *firewall
}

func bothNetworks(t *testing.T, test func(*testing.T, node)) {
	t.Run("ptp", func(t *testing.T) { test(t, newNode(t, false)) })
	t.Run("bridge", func(t *testing.T) { test(t, newNode(t, true)) })
}

func newNode(t testing.TB, bridged bool) node {
	ranges := []netip.Prefix{netip.MustParsePrefix("10.244.0.0/24"), netip.MustParsePrefix("fd00::/64")}
	n := node{t, &firewall{
		network: spec.Policies{PodRanges: ranges, Bridged: bridged},
		bootDir: t.TempDir(), sandboxDir: t.TempDir(), log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
	n.shell(`cd /proc/sys/net; echo 1 >ipv4/ip_forward; echo 1 >ipv6/conf/all/forwarding; echo 0 >ipv6/conf/default/accept_dad
		ip link set lo up`)
	if bridged {
		n.shell(`ip link add cni0 address 02:00:00:00:00:01 up type bridge mcast_snooping 0
			ip address add 10.244.0.1/24 dev cni0; ip address add fd00::1/64 dev cni0`)
		t.Cleanup(func() { n.shell("ip link delete cni0") })
	}
	t.Cleanup(func() {
		n.firewall.close()
		n.shell("nft flush ruleset")
	})
	return n
}

func shell(script string) (string, error) {
	command := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-ec", script}}
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return string(output), err
}

func (n node) shell(script string) string {
	n.t.Helper()
	output, err := shell(script)
	if err != nil {
		n.t.Fatal(err)
	}
	return output
}

// host is a network namespace. The zero value is the node's own.
type host struct {
	namespace *os.File
	link      string
	addresses []netip.Addr
}

// do calls work on a thread that is in the host's namespace and ends with the call.
func (h host) do(work func() error) error {
	done := make(chan error)
	go func() {
		if h.namespace != nil {
			runtime.LockOSThread()
			if err := unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET); err != nil {
				done <- err
				return
			}
		}
		done <- work()
	}()
	return <-done
}

// The main thread stands for the process in /proc, so it must never be one that moves to another namespace.
func init() { runtime.LockOSThread() }

// plugIn makes a host with a link to the node, and runs a script at each end. The host's end is eth0.
func (n node) plugIn(link string, addresses []netip.Addr, atNode, atHost string) host {
	n.t.Helper()
	h, made := host{link: link, addresses: addresses}, make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_NEWNET)
		if err == nil {
			h.namespace, err = os.Open("/proc/thread-self/ns/net")
		}
		made <- err
	}()
	if err := <-made; err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() {
		n.unplug(h)
		_ = h.namespace.Close()
	})
	n.shell(fmt.Sprintf("ip link add %s up type veth peer eth0 netns /proc/%d/fd/%d\n%s", link, os.Getpid(), h.namespace.Fd(), atNode))
	if err := h.do(func() error {
		_, err := shell("echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad; ip link set lo up; ip link set eth0 up\n" + atHost)
		return err
	}); err != nil {
		n.t.Fatal(err)
	}
	return h
}

// unplug leaves the sandbox's file, as a reboot does.
func (n node) unplug(h host) { n.shell("ip link delete " + h.link + " || true") }

// startPod makes the sandbox of a pod from newPod.
func (n node) startPod(name string, number int) host {
	n.t.Helper()
	addresses := podAddresses(here, number)
	fill := strings.NewReplacer("LINK", "veth"+name, "V4", addresses[0].String(), "V6", addresses[1].String(), "NAME", name).Replace
	atNode := `ip address add 10.244.0.1/32 dev LINK; ip address add fd00::1/128 dev LINK
		ip route add V4 dev LINK; ip route add V6 dev LINK`
	atHost := `ip address add V4/32 dev eth0; ip address add V6/128 dev eth0
		ip route add 10.244.0.1 dev eth0; ip route add fd00::1 dev eth0`
	if n.firewall.network.Bridged {
		atNode = "ip link set LINK master cni0; ip link set LINK type bridge_slave hairpin on"
		atHost = "ip address add V4/24 dev eth0; ip address add V6/64 dev eth0"
	}
	atHost += "; ip route add default via 10.244.0.1; ip route add default via fd00::1"
	h := n.plugIn("veth"+name, addresses, fill(atNode), fill(atHost))
	record := fill(`{"kind": "cniCacheV1", "cniArgs": [["IgnoreUnknown", "1"], ["K8S_POD_UID", "NAME"]], "result": {
		"interfaces": [{"name": "cni0"}, {"name": "LINK"}, {"name": "eth0", "sandbox": "/run/netns/cni"}],
		"ips": [{"address": "V4/24"}, {"address": "V6/64"}]}}`)
	if err := os.WriteFile(filepath.Join(n.firewall.sandboxDir, "devk-"+name+"-eth0"), []byte(record), 0o600); err != nil {
		n.t.Fatal(err)
	}
	return h
}

// startOtherNode makes one host that has the addresses of these pods of the node "there".
func (n node) startOtherNode(numbers ...int) host {
	n.t.Helper()
	var addresses []netip.Addr
	var script string
	for _, number := range numbers {
		both := podAddresses(there, number)
		addresses = append(addresses, both...)
		script += fmt.Sprintf("ip address add %s/24 dev eth0; ip address add %s/64 dev eth0\n", both[0], both[1])
	}
	return n.plugIn("uplink", addresses, "ip address add 10.244.1.1/24 dev uplink; ip address add fd00:1::1/64 dev uplink",
		script+"ip route add default via 10.244.1.1; ip route add default via fd00:1::1")
}

// serve echoes TCP and UDP on port 80 of the host.
func (n node) serve(h host) host {
	n.t.Helper()
	var tcp *net.TCPListener
	var udp *net.UDPConn
	if err := h.do(func() error {
		var tcpErr, udpErr error
		tcp, tcpErr = net.ListenTCP("tcp", &net.TCPAddr{Port: 80})
		udp, udpErr = net.ListenUDP("udp", &net.UDPAddr{Port: 80})
		return errors.Join(tcpErr, udpErr)
	}); err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _, _ = tcp.Close(), udp.Close() })
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			go func() { _, _ = io.Copy(conn, conn); _ = conn.Close() }()
		}
	}()
	go func() {
		data := make([]byte, 1)
		for _, from, err := udp.ReadFrom(data); err == nil; _, from, err = udp.ReadFrom(data) {
			_, _ = udp.WriteTo(data, from)
		}
	}()
	return h
}

// patience is how long a test waits for a packet before it takes it for dropped.
const patience = 60 * time.Millisecond

func (n node) dial(from host, network string, to netip.Addr) (conn net.Conn, err error) {
	err = from.do(func() error {
		conn, err = (&net.Dialer{Timeout: patience}).DialContext(n.t.Context(), network, netip.AddrPortFrom(to, 80).String())
		return err
	})
	return conn, err
}

func echoes(conn net.Conn) bool {
	_, writeErr := conn.Write([]byte{1})
	deadlineErr := conn.SetReadDeadline(time.Now().Add(patience))
	_, readErr := conn.Read(make([]byte, 1))
	return errors.Join(writeErr, deadlineErr, readErr) == nil
}

func (n node) reaches(from host, to netip.Addr) bool {
	conn, err := n.dial(from, "tcp", to)
	if err != nil {
		return false
	}
	defer conn.Close()
	return echoes(conn)
}

func (n node) eventually(what string, holds func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			n.t.Fatalf("never: %s\n%s", what, n.shell("nft list ruleset"))
		}
	}
}

func (n node) wantAllowed(what string, from host, to ...netip.Addr) {
	n.t.Helper()
	for _, address := range to {
		n.eventually(fmt.Sprint(what, " at ", address), func() bool { return n.reaches(from, address) })
	}
}

func (n node) wantDenied(what string, from host, to ...netip.Addr) {
	n.t.Helper()
	for _, address := range to {
		if n.reaches(from, address) {
			n.t.Fatalf("allowed: %s at %s\n%s", what, address, n.shell("nft list ruleset"))
		}
	}
}
