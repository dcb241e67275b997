package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"golang.org/x/crypto/ssh"
)

// boot is one round. Both times end when a login has succeeded, so that a command can run.
type boot struct {
	throughDevk, bare   time.Duration
	accelerator         string
	ownBytes, baseBytes int64
}

// bootBothWays has devk create a machine, and then runs QEMU with the very same
// arguments on a new overlay.
func (b bench) bootBothWays(ctx context.Context) (result boot, err error) {
	defer func() { err = errors.Join(err, b.delete(ctx)) }()
	if result.throughDevk, err = b.startUntilLogin(ctx); err != nil {
		return result, err
	}
	dir := filepath.Join(b.home, "profiles", "devk", "vm", "devk")
	own, ownErr := os.Stat(filepath.Join(dir, "disk.qcow2"))
	base, baseErr := os.Stat(filepath.Join(dir, "base.qcow2"))
	key, keyErr := output(b.devk(ctx, "ssh-key"))
	args, err := endQEMU(ctx, dir)
	if err := errors.Join(ownErr, baseErr, keyErr, err); err != nil {
		return result, err
	}
	result.ownBytes, result.baseBytes = own.Size(), base.Size()
	result.accelerator, _, _ = strings.Cut(args[slices.Index(args, "-accel")+1], ",")
	result.bare, err = bootBare(ctx, dir, args, key)
	return result, err
}

// startUntilLogin interrupts devk at the step that begins with its first command on the node.
func (b bench) startUntilLogin(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	start := b.devk(ctx, b.startArgs("--output=json")...)
	start.Cancel = func() error { return start.Process.Signal(os.Interrupt) }
	defer func() {
		cancel()
		_ = start.Wait()
	}()
	stdout, err := start.StdoutPipe()
	began := time.Now()
	if err := errors.Join(err, start.Start()); err != nil {
		return 0, err
	}
	var event struct {
		Data struct{ Name, Message string }
	}
	for events := json.NewDecoder(stdout); event.Data.Name != "kubeadm"; {
		if err := events.Decode(&event); err != nil {
			return 0, fmt.Errorf("devk start ended with %q: %w", event.Data.Message, err)
		}
	}
	return time.Since(began), nil
}

// endQEMU ends the QEMU that has the machine's disk open, and returns its arguments.
func endQEMU(ctx context.Context, dir string) ([]string, error) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target != filepath.Join(dir, "disk.qcow2") {
			continue
		}
		pid := strings.Split(descriptor, "/")[2]
		line, err := os.ReadFile("/proc/" + pid + "/cmdline")
		if err == nil {
			_, err = output(exec.CommandContext(ctx, "kill", pid))
		}
		return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00"), errors.Join(err, poll(ctx, func() error {
			if _, err := os.Readlink(descriptor); err == nil {
				return errors.New("QEMU still has the disk open")
			}
			return nil
		}))
	}
	return nil, errors.New("no process has the machine's disk open")
}

func bootBare(ctx context.Context, dir string, args []string, keyFile string) (time.Duration, error) {
	private, readErr := os.ReadFile(keyFile)
	signer, keyErr := ssh.ParsePrivateKey(private)
	overlay := exec.CommandContext(ctx, "qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", "base.qcow2", "disk.qcow2", "20000M")
	qemu := exec.CommandContext(ctx, args[0], append(args[1:], "-daemonize")...)
	overlay.Dir, qemu.Dir = dir, dir
	if _, err := output(overlay); errors.Join(readErr, keyErr, err) != nil {
		return 0, errors.Join(readErr, keyErr, err)
	}
	address := regexp.MustCompile(`hostfwd=tcp:([\d.:]+)-[\d.]+:22,`).FindStringSubmatch(strings.Join(args, " "))[1]
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}

	began := time.Now()
	if _, err := output(qemu); err != nil {
		return 0, err
	}
	err := poll(ctx, func() error {
		// A connection made any earlier would wait for seconds, and flatter devk.
		if console, _ := os.ReadFile(filepath.Join(dir, "console.log")); !bytes.Contains(console, []byte("the network is up")) {
			return errors.New("the guest has no network")
		}
		client, err := ssh.Dial("tcp", address, config)
		if err == nil {
			_ = client.Close()
		}
		return err
	})
	return time.Since(began), err
}

func poll(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	return backoff.Retry(try, backoff.WithContext(backoff.NewConstantBackOff(50*time.Millisecond), ctx))
}
