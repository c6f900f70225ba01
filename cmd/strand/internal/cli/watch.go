package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/spectator"
)

// An event is one difference between two snapshots.
type event struct {
	Time      time.Time `json:"time"`
	Kind      string    `json:"kind"`
	Resource  string    `json:"resource,omitempty"`
	Partition string    `json:"partition,omitempty"`
	Instance  string    `json:"instance,omitempty"`
	From      string    `json:"from,omitempty"`
	To        string    `json:"to,omitempty"`
	Message   string    `json:"message"`
	tone      console.Tone
}

func (a *app) watch() *cobra.Command {
	return &cobra.Command{
		Use:   "watch [RESOURCE...]",
		Short: "Stream a cluster's changes",
		Long: `Print a line for each change to the leader, instances, ideal states and replicas, until SIGINT or
SIGTERM. Changes in quick succession may show as one. With --json each line is an object.`,
		Example:           "  strand watch\n  strand watch orders --json",
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, resources []string) error {
			err := a.runWatch(cmd.Context(), sortedSet(resources))
			return unlessStopped(cmd.Context(), err)
		},
	}
}

func (a *app) runWatch(ctx context.Context, resources []string) error {
	var listener *spectator.Listener
	err := a.within(ctx, func(ctx context.Context, cluster *helix.Cluster) error {
		listener = spectator.New(cluster).Listen(
			spectator.Controller(),
			spectator.LiveInstances(),
			spectator.InstanceConfigs(),
			spectator.IdealStates(resources...),
			spectator.ExternalViews(resources...),
		)
		return listener.Start(ctx)
	})
	if err != nil {
		return err
	}
	defer listener.Close()

	last := listener.Snapshot()
	live := count(len(last.LiveInstances().Names()), "instance")
	watched := count(len(last.IdealStates().Names()), "resource")
	a.emit(event{Kind: "ready", Message: fmt.Sprintf("watching %s: %s live, %s", a.cluster, live, watched)})
	stale := false // As last reported.
	for snap := range listener.Watch(ctx) {
		if err := snap.Err(); err != nil && !stale {
			a.emit(event{Kind: "stale", Message: "not following ZooKeeper: " + err.Error(), tone: console.Bad})
			stale = true
		} else if err == nil && stale {
			a.emit(event{Kind: "fresh", Message: "following ZooKeeper again", tone: console.Good})
			stale = false
		}
		a.emit(controllerEvents(last, snap)...)
		a.emit(instanceEvents(last, snap)...)
		a.emit(resourceEvents(last, snap)...)
		last = snap
		if a.out.Err() != nil {
			break
		}
	}
	return nil
}

func (a *app) emit(events ...event) {
	for _, e := range events {
		e.Time = time.Now()
		a.print(e, func() { a.out.Tonef(e.tone, "%s  %-10s  %s", e.Time.Format("15:04:05.000"), e.Kind, e.Message) })
	}
}

func controllerEvents(old, now *spectator.Snapshot) (events []event) {
	if from, to := leaderOf(old), leaderOf(now); from != to {
		tone := toneIf(to == "", console.Bad)
		events = append(events, event{Kind: "leader", From: from, To: to, Message: arrow(from, to), tone: tone})
	}
	events = append(events, signalEvents("pause", layout.Pause, old, now)...)
	return append(events, signalEvents("maintenance", layout.Maintenance, old, now)...)
}

// signalEvents tells of a mode that lasts as long as the record at path exists.
func signalEvents(mode string, path helix.Path, old, now *spectator.Snapshot) []event {
	_, before := old.Record(path)
	_, after := now.Record(path)
	switch changeOf(before, after) {
	case "added":
		return []event{{Kind: "cluster", To: mode, Message: mode + " began", tone: console.Warning}}
	case "removed":
		return []event{{Kind: "cluster", From: mode, Message: mode + " ended"}}
	}
	return nil
}

func leaderOf(snap *spectator.Snapshot) string {
	if leader, err := snap.Leader(); err == nil {
		return leader.ID()
	}
	return ""
}

func instanceEvents(old, now *spectator.Snapshot) (events []event) {
	for id, change := range changes(old.InstanceConfigs(), now.InstanceConfigs()) {
		events = append(events, event{Kind: "config", Instance: id, To: change, Message: id + " " + change})
	}
	for id := range now.LiveInstances().Changes(old.LiveInstances()) {
		before, _ := old.LiveInstances().Get(id)
		after, _ := now.LiveInstances().Get(id)
		switch {
		case after == nil && before != nil:
			events = append(events, liveEvent(id, "down", console.Warning))
		case after == nil:
		case before == nil || before.Session() != after.Session():
			events = append(events, liveEvent(id, "live", console.Good))
		}
	}
	return events
}

func liveEvent(id, to string, tone console.Tone) event {
	return event{Kind: "instance", Instance: id, To: to, Message: id + " is " + to, tone: tone}
}

func resourceEvents(old, now *spectator.Snapshot) (events []event) {
	for resource, change := range changes(old.IdealStates(), now.IdealStates()) {
		message := resource + " " + change
		events = append(events, event{Kind: "resource", Resource: resource, To: change, Message: message})
	}
	for resource := range now.ExternalViews().Changes(old.ExternalViews()) {
		before, _ := old.ExternalViews().Get(resource)
		after, err := now.ExternalViews().Get(resource)
		if errors.Is(err, helix.ErrBadRecord) {
			events = append(events, event{
				Kind:     "resource",
				Resource: resource,
				To:       "unreadable",
				Message:  err.Error(),
				tone:     console.Bad,
			})
			continue
		}
		events = append(events, reductionEvents(resource, before, after)...)
		events = append(events, replicaEvents(resource, before, after)...)
	}
	return events
}

// reductionEvents says when replicas leave or enter a view only because of its size.
func reductionEvents(resource string, old, now *helix.View) []event {
	if now == nil || now.Field(field.Reduced) == old.Field(field.Reduced) {
		return nil
	}
	e := event{Kind: "resource", Resource: resource, To: "whole", Message: resource + ": the view is whole again"}
	if err := rules.Reduced(now.Field); err != nil {
		e.To = "reduced"
		e.Message = resource + ": " + err.Error()
		e.tone = console.Bad
	}
	return []event{e}
}

func replicaEvents(resource string, old, now *helix.View) (events []event) {
	add := func(partition, instance, from, to string) {
		events = append(events, event{
			Kind:      "replica",
			Resource:  resource,
			Partition: partition,
			Instance:  instance,
			From:      from,
			To:        to,
			Message:   fmt.Sprintf("%s of %s on %s: %s", partition, resource, instance, arrow(from, to)),
			tone:      toneIf(to == helix.Error, console.Bad),
		})
	}
	for partition, replicas := range old.All() {
		after := now.Replicas(partition)
		for instance, state := range replicas.All() {
			if to := after.State(instance); to != state {
				add(partition, instance, state, to)
			}
		}
	}
	for partition, replicas := range now.All() {
		before := old.Replicas(partition)
		for instance, state := range replicas.All() {
			if before.State(instance) == "" {
				add(partition, instance, "", state)
			}
		}
	}
	return events
}

// changes yields each record that differs, and how.
func changes[T any](old, now spectator.Set[T]) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name := range now.Changes(old) {
			if !yield(name, changeOf(old.Err(name), now.Err(name))) {
				return
			}
		}
	}
}

// changeOf names a change by the errors of reading a record before and after.
func changeOf(before, after error) string {
	existed := !errors.Is(before, helix.ErrNotFound)
	exists := !errors.Is(after, helix.ErrNotFound)
	switch {
	case existed && !exists:
		return "removed"
	case exists && !existed:
		return "added"
	case exists && after != nil:
		return "unreadable"
	}
	return "changed"
}

func arrow(from, to string) string { return cmp.Or(from, "none") + " -> " + cmp.Or(to, "none") }
