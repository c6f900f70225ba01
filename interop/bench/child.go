//go:build interop

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/pprof"
)

// child returns this program as a process that plays one of Strand's roles.
func child(ctx context.Context, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], append([]string{role}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// runChild plays a role. With $BENCH_PROFILE naming a directory, it leaves a CPU
// profile there.
func runChild(ctx context.Context, args []string) error {
	if dir := os.Getenv("BENCH_PROFILE"); dir != "" {
		file, err := os.CreateTemp(dir, args[0]+"-*.pprof")
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	role := args[0]
	switch {
	case role == "members" && len(args) == 2:
		return hostMembers(ctx, args[1])
	case role == "idle" && len(args) == 4:
		return idleSpectator(ctx, args[1], args[2])
	case (role == "spectator" || role == "warm") && len(args) == 4:
		return measureSpectator(ctx, args[1], args[2], args[3], role == "warm")
	default:
		return fmt.Errorf("unexpected arguments %q", args)
	}
}
