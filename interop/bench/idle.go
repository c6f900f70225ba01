//go:build interop

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
)

// idle measures a spectator and a participant at rest, each in a new process.
func (b *bench) idle(ctx context.Context) error {
	args, _, err := b.prepare(ctx, "quiet", 1000)
	if err != nil {
		return err
	}
	var both errgroup.Group
	var spectator, participant float64
	both.Go(func() error {
		printed, err := child(ctx, "idle", args...).Output()
		if err == nil {
			spectator, err = strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
		}
		return err
	})
	both.Go(func() (err error) {
		participant, err = b.idleParticipant(ctx)
		return err
	})
	if err := both.Wait(); err != nil {
		return err
	}
	b.strand.record(0, "idle_spectator_cpu_percent", spectator)
	b.strand.record(0, "idle_participant_cpu_percent", participant)
	return nil
}

// idleParticipant makes it a master, so that it has a lease to renew.
func (b *bench) idleParticipant(ctx context.Context) (percent float64, err error) {
	host, err := startStrandHost(ctx, b.zookeeper.Addr())
	if err != nil {
		return 0, err
	}
	const cluster = "resting"
	a := admin.New(b.client.Cluster(cluster))
	err = errors.Join(
		a.CreateCluster(ctx, admin.WithAutoJoin()),
		host.join(ctx, cluster, instanceName(0)),
		host.lead(ctx, cluster, "controller"),
		a.AddResource(ctx, "r0", "MasterSlave", helix.SemiAuto, admin.WithPartitions(10), admin.WithReplicas(1)),
		a.WaitConverged(ctx),
		host.leave(ctx, "controller"),
	)
	if err == nil {
		percent, err = host.ask("idle", "-", "-")
	}
	return percent, errors.Join(err, host.Close())
}

func idleSpectator(ctx context.Context, address, cluster string) error {
	s := &spectatorRun{address: address, cluster: cluster}
	defer s.disconnect()
	if err := s.connect(ctx); err != nil {
		return err
	}
	percent, err := idlePercent(ctx)
	fmt.Println(percent)
	return err
}

// idlePercent returns the share of one core that this process uses at rest.
func idlePercent(ctx context.Context) (float64, error) {
	const (
		settle = 5 * time.Minute   // Only then does a spectator's background comparison begin.
		rest   = 130 * time.Second // Go collects garbage every two minutes, even at rest.
	)
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	if err := concur.Sleep(ctx, settle); err != nil {
		return 0, err
	}
	before := used()
	err := concur.Sleep(ctx, rest)
	return 100 * (used() - before).Seconds() / rest.Seconds(), err
}
