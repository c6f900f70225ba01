package capability

import (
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
	typeOf   func(instance string) Type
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
	if s.typeOf == nil {
		s.typeOf = PinotType
	}
	return s
}

// unread returns the reading that a cluster has until a snapshot of it is looked at.
func (s *settings) unread(snap *spectator.Snapshot) *Reading {
	typeOf := s.typeOf
	return (*Reading)(gate.New(snap, gate.Settings{
		Alias:    s.alias,
		TypeOf:   func(instance string) string { return string(typeOf(instance)) },
		LiveOnly: s.liveOnly,
	}))
}

// WithBuildVersion sets what a registry stamps its map with. No two different
// builds may share one. The default comes from Go's build information: the main
// module's version, else the commit, else a hash of the executable.
func WithBuildVersion(version string) RegistryOption {
	return Option(func(s *settings) { s.version = version })
}

// WithTypes replaces [PinotType]. Give those who advertise and those who read
// the same rule.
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
