//go:build interop

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// child returns this program as a process that plays one of Strand's roles.
func child(ctx context.Context, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, os.Args[0], append([]string{role}, args...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// runChild plays a role.
func runChild(ctx context.Context, args []string) error {
	if args[0] != "members" { // Those are told when to profile.
		profile, err := startProfile(args[0])
		if err != nil {
			return err
		}
		defer profile.stop()
	}
	role := args[0]
	switch {
	case role == "members" && len(args) >= 2:
		return hostMembers(ctx, args[1], args[2:])
	case role == "idle" && len(args) == 4:
		return idleSpectator(ctx, args[1], args[2])
	case (role == "spectator" || role == "warm") && len(args) == 4:
		return measureSpectator(ctx, args[1], args[2], args[3], role == "warm")
	default:
		return fmt.Errorf("unexpected arguments %q", args)
	}
}
