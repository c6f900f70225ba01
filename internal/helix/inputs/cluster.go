package inputs

import (
	"errors"
	"slices"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

func isMissing(err error) bool { return errors.Is(err, helix.ErrNotFound) }

// Paused reports whether the cluster is paused.
func Paused(snap *spectator.Snapshot) bool { return signalIsOn(snap, layout.Pause) }

// InMaintenance reports whether the cluster is in maintenance.
func InMaintenance(snap *spectator.Snapshot) bool { return signalIsOn(snap, layout.Maintenance) }

// signalIsOn goes, as Helix does, by whether the node exists, whatever it holds.
func signalIsOn(snap *spectator.Snapshot, path helix.Path) bool {
	_, err := snap.Record(path)
	return !isMissing(err)
}

// Settings reads the cluster config. With no readable one the settings are the defaults.
func Settings(snap *spectator.Snapshot) rules.Cluster {
	config, err := snap.ClusterConfig()
	if err != nil {
		config = helix.NewRecord(snap.Cluster())
	}
	settings, _ := rules.ParseCluster(config) // The controller too goes on without a bad one.
	return settings
}

// ReadCluster reads every instance and its queue, from a snapshot that also has [spectator.Sessions].
func ReadCluster(snap *spectator.Snapshot, now time.Time) (*planner.Cluster, *Queues) {
	settings := Settings(snap)
	names := slices.Concat(snap.InstanceConfigs().Names(), snap.LiveInstances().Names())
	slices.Sort(names)
	cluster := &planner.Cluster{
		Now:          now,
		Settings:     settings,
		Maintenance:  InMaintenance(snap),
		Instances:    map[string]*planner.Instance{},
		Names:        slices.Compact(names),
		Capabilities: capability.Read(snap),
	}
	queues := ReadQueues(snap)
	for _, name := range cluster.Names {
		session, _ := Session(snap, name)
		instance, _ := Instance(snap, name, session, queues)
		LeaveOutIfLate(snap, settings, queues, instance)
		if !instance.Live() {
			instance.OfflineSince = offlineSince(snap, name, now)
		}
		cluster.Instances[name] = instance
	}
	cluster.Swaps = cluster.FindSwaps()
	return cluster, queues
}

// ReadQueues reads every live instance's queue.
func ReadQueues(snap *spectator.Snapshot) *Queues {
	queues := NewQueues()
	for name, live := range snap.LiveInstances().All() {
		queues.Update(snap, name, live.Session())
	}
	return queues
}

// Hidden returns why it cannot be known which instances are live, or what one of them reports on.
func Hidden(snap *spectator.Snapshot) error {
	for _, err := range snap.LiveInstances().Errors() {
		return err
	}
	for _, name := range snap.LiveInstances().Names() {
		if err := snap.CurrentStates(name).Doubt(""); err != nil {
			return err
		}
	}
	return nil
}

// ErrFrozen reports an instance that keeps its replicas through a new session, and
// reports them only when it thaws.
var ErrFrozen = errors.New("it is frozen")

var errReporting = errors.New("it is still reporting its copies")

// Session returns an instance's live session, or "". The error says why it may hold
// replicas that the snapshot does not show.
func Session(snap *spectator.Snapshot, name string) (string, error) {
	live, err := snap.LiveInstances().Get(name)
	switch {
	case isMissing(err):
		return "", nil
	case err != nil:
		return "", err
	case rules.Frozen(live):
		return live.Session(), ErrFrozen
	case rules.Reporting(live):
		return live.Session(), errReporting
	default:
		return live.Session(), errors.Join(snap.LiveInstances().Doubt(name), snap.CurrentStates(name).Doubt(""))
	}
}

// Instance reads an instance whose queue is up to date in queues. The error says
// what is wrong with its config or its messages; the instance is usable even so.
func Instance(snap *spectator.Snapshot, name, session string, queues *Queues) (*planner.Instance, error) {
	instance := &planner.Instance{Name: name, Session: session, UnreadMessage: queues.Hidden(name) != nil}
	// An instance with no config is sent nothing. So it is given none here unless we
	// also have the list of what it has been sent already.
	err := errors.Join(snap.InstanceConfigs().Err(name), queues.unlisted(name))
	if err == nil {
		instance.Config, _ = snap.InstanceConfigs().Get(name)
	}
	if live, err := snap.LiveInstances().Get(name); err == nil {
		instance.Storage = rules.StorageOf(live)
		if instance.Config != nil {
			instance.Reluctance = rules.ReluctanceOf(instance.Config, live)
		}
	}
	if unread := queues.unread(name); len(unread) > 0 {
		err = errors.Join(err, unread[0])
	}
	return instance, err
}
