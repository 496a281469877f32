//go:build unix

package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"slices"
)

// confined reports whether loopback is the only network interface that is up.
func confined() bool {
	interfaces, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	})
}

// inNamespace makes a command that runs in a new network namespace, with loopback up.
func inNamespace(ctx context.Context, args ...string) *exec.Cmd {
	const script = `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"`
	return interruptible(ctx, append([]string{"unshare", "-rn", "sh", "-c", script, "sh"}, args...))
}

func canConfine(ctx context.Context) bool { return inNamespace(ctx, "true").Run() == nil }

// rerunConfined runs this program again in a loopback-only network namespace, so that the emulator and all
// the tools share that namespace.
func rerunConfined(ctx context.Context, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := inNamespace(ctx, append([]string{self}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
