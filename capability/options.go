package capability

import (
	"fmt"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/gate"
	"github.com/strand/strand/spectator"
)

// An Option sets how capabilities are read, by [Read], a [Tracker] or a router.
type Option func(*settings)

// A RegistryOption is [WithBuildVersion] or [WithTypes].
type RegistryOption interface{ configureRegistry(*settings) }

// A TrackerOption is [WithCluster] or any [Option].
type TrackerOption interface{ configureTracker(*settings) }

func (o Option) configure(s *settings)         { o(s) }
func (o Option) configureRegistry(s *settings) { o(s) }
func (o Option) configureTracker(s *settings)  { o(s) }

type settings struct {
	version  string
	typeOf   func(instance string) Type // Nil for the default.
	liveOnly bool
	alias    string
	others   []trackedCluster
}

type trackedCluster struct {
	alias     string
	spectator *spectator.Spectator
}

func newSettings[O any](opts []O, apply func(O, *settings)) *settings {
	s := &settings{}
	for _, opt := range opts {
		apply(opt, s)
	}
	return s
}

// unread returns the reading that a cluster has until a snapshot of it is looked at.
func (s *settings) unread(snap *spectator.Snapshot) *Reading {
	return (*Reading)(gate.New(snap, gate.Settings{
		Alias:    s.alias,
		TypeOf:   guardedTypes(s.typeOf),
		LiveOnly: s.liveOnly,
	}))
}

// guardedTypes returns the rule of [WithTypes], or else the default, for a gate. A tracker's or a
// router's own goroutine calls it, and that must survive whatever the application's rule does.
func guardedTypes(typeOf func(instance string) Type) func(instance string) (string, error) {
	if typeOf == nil {
		return func(instance string) (string, error) { return string(PinotType(instance)), nil }
	}
	monitor := callback.NewMonitor(zap.NewNop()) // The error is in each refusal of the gate's.
	return func(instance string) (string, error) {
		if err := monitor.Err(); err != nil {
			return "", err // Else each instance would cost another wait.
		}
		var found Type
		err := monitor.Quick("the function of WithTypes", func() error {
			found = typeOf(instance)
			return nil
		})
		if err != nil {
			return "", fmt.Errorf("the type of %s is unknown: %w", instance, err)
		}
		return string(found), nil
	}
}

// WithBuildVersion sets what a registry stamps its map with. No two different
// builds may share one. The default comes from Go's build information: the main
// module's version, else the commit, else a hash of the executable.
func WithBuildVersion(version string) RegistryOption {
	return Option(func(s *settings) { s.version = version })
}

// WithTypes replaces [PinotType]. Give those who advertise and those who read
// the same rule. While it panics or blocks for any instance, every revision reads as 0.
func WithTypes(typeOf func(instance string) Type) Option {
	return func(s *settings) { s.typeOf = typeOf }
}

// WithLiveOnly takes minimums over the live instances alone, for clusters that
// keep the configs of long-dead ones. If an old instance returns, the minimum
// drops again, and work already under way may reach it.
func WithLiveOnly() Option {
	return func(s *settings) { s.liveOnly = true }
}

// WithAlias sets the name that a reading or tracker gives its own cluster. The
// default is the cluster's Helix name.
func WithAlias(alias string) Option {
	return func(s *settings) { s.alias = alias }
}

// WithCluster makes a tracker's minimums cover one more cluster.
func WithCluster(alias string, cluster *spectator.Spectator) TrackerOption {
	return Option(func(s *settings) { s.others = append(s.others, trackedCluster{alias: alias, spectator: cluster}) })
}
