//go:build interop

package main

import (
	"context"
	"errors"

	"github.com/strand/strand/interop/internal/java"
)

// Java first does the same work many times on a small table, so that it is measured compiled.
const (
	javaWarmSize    = 10_000
	javaWarmChanges = 10
)

// javaSegment is segment under Helix's controller. Its pipeline for tasks is off, since that
// would read the cluster a second time for work that Strand's controller does not do.
func (t *trial) javaSegment(ctx context.Context) error {
	leader, err := startJavaHost(ctx, t.zookeeper.Addr(), java.WithoutTasks())
	if err != nil {
		return err
	}
	t.opened = append(t.opened, leader)
	warm, err := t.loadTable(ctx, leader, min(javaWarmSize, t.size), helixVersion)
	if err != nil {
		return err
	}
	if err := errors.Join(warm.addSegments(ctx, javaWarmChanges), leader.leave(ctx, "controller")); err != nil {
		return err
	}
	return t.meterSegments(ctx, leader, "segment_cpu_ms", helixVersion, 2) // Each takes many seconds.
}

type javaRouter struct{ java.PinotBroker }

func (r javaRouter) segments(ctx context.Context, table, at string) (int, error) {
	var filter java.PinotFilter
	if at != "" {
		filter = java.PinotFilter{Op: "EQUALS", Column: timeColumn, Values: []string{at}}
	}
	return r.Count(ctx, table, filter)
}

// javaFollow is follow with Pinot's routing manager, which hears of changes as in a broker.
func (t *trial) javaFollow(ctx context.Context) error {
	warm, events := newTable("warm", min(javaWarmSize, t.size)), newTable("events", t.size)
	s, _, err := t.serve(ctx, warm, events)
	if err != nil {
		return err
	}
	broker, err := java.StartPinotBroker(ctx, t.zookeeper.Addr(), s.name, jvm...)
	if err != nil {
		return err
	}
	t.opened = append(t.opened, broker)
	r := javaRouter{broker}
	err = errors.Join(r.Follow(ctx), r.Refresh(ctx), r.Build(ctx, warm.name()), r.Build(ctx, events.name()))
	if err != nil {
		return err
	}
	if err := push(ctx, s, r, &warm, javaWarmChanges); err != nil {
		return err
	}
	return t.meterPushes(ctx, s, r, events, 2, 5)
}
