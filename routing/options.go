package routing

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/murmur3"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// An Option configures a [ClusterRouter].
type Option func(*settings)

type settings struct {
	tables          []string
	allTables       bool
	assignedOnly    bool
	gate            []capability.Option
	grace           time.Duration
	firstEjection   time.Duration
	longestEjection time.Duration
	fixedReplica    bool
	score           Score // Empty unless selection is adaptive.
	selectors       map[pinot.Selector]Selector
	partitionOf     func(resource, key string, partitions int) int
	hooks           []Hooks
}

// WithTables builds the named tables at Start, or as soon as they exist. By
// default a table is built when it is first wanted.
func WithTables(names ...string) Option {
	return func(s *settings) { s.tables = append(s.tables, names...) }
}

// WithAllTables is [WithTables] for every table of the cluster.
func WithAllTables() Option { return func(s *settings) { s.allTables = true } }

// WithAssignedTables routes only the tables that the cluster assigns to this
// broker. See [ClusterRouter.Participate].
func WithAssignedTables() Option { return func(s *settings) { s.assignedOnly = true } }

// WithGate sets how capabilities are read, such as [capability.WithLiveOnly].
func WithGate(opts ...capability.Option) Option {
	return func(s *settings) { s.gate = append(s.gate, opts...) }
}

// WithNewSegmentGrace sets for how long a live server may be loading a new segment
// for the first time before the segment counts as unavailable. Until then plans
// list it in [Coverage.Loading]. The default is five minutes, as in Pinot.
func WithNewSegmentGrace(d time.Duration) Option { return func(s *settings) { s.grace = d } }

// WithEjection sets for how long a server is passed over after a failure: first,
// doubling with each failed probe up to longest. The defaults are 5 seconds and
// a minute. A first of 0 ejects nobody.
func WithEjection(first, longest time.Duration) Option {
	return func(s *settings) {
		s.firstEjection = first
		s.longestEjection = longest
	}
}

// WithFixedReplica sends all of a table's queries to the same replicas, unless
// its config or the request says otherwise.
func WithFixedReplica() Option { return func(s *settings) { s.fixedReplica = true } }

// WithAdaptive makes the balanced and replica-group selectors choose the server
// with the lowest score, as measured by [Scatter].
func WithAdaptive(score Score) Option { return func(s *settings) { s.score = score } }

// WithSelector supplies the selector of the tables whose config has name as its
// instanceSelectorType. Naming [pinot.Balanced] replaces the default.
func WithSelector(name pinot.Selector, selector Selector) Option {
	return func(s *settings) { s.selectors[name] = selector }
}

// WithKeyFunction sets which partition of a plain resource holds a key: a number
// from 0 to partitions-1, in the order of the partitions' numbers. The default is
// Pinot's Murmur3: the 32-bit hash without its sign bit, modulo partitions.
func WithKeyFunction(f func(resource, key string, partitions int) int) Option {
	return func(s *settings) { s.partitionOf = f }
}

func murmurPartition(_, key string, partitions int) int {
	hash := murmur3.StringSum32(key) & math.MaxInt32
	return int(hash % uint32(partitions))
}

func newSettings(opts []Option) (*settings, error) {
	s := &settings{
		grace:           5 * time.Minute,
		firstEjection:   5 * time.Second,
		longestEjection: time.Minute,
		selectors:       map[pinot.Selector]Selector{},
		partitionOf:     murmurPartition,
	}
	for _, opt := range opts {
		opt(s)
	}
	return s, s.check()
}

// check returns all that is wrong with the settings.
func (s *settings) check() error {
	var errs []error
	refuse := func(bad bool, why string) {
		if bad {
			errs = append(errs, fmt.Errorf("%w: %s", helix.ErrInvalid, why))
		}
	}
	badEjection := s.firstEjection < 0 || s.firstEjection > s.longestEjection
	knownScore := slices.Contains([]Score{"", InFlight, Latency, Hybrid}, s.score)
	choosesTables := s.allTables || s.tables != nil
	refuse(s.grace < 0, "the grace period is negative")
	refuse(badEjection, "the first ejection is negative, or longer than the longest")
	refuse(!knownScore, fmt.Sprintf("unknown score %q", s.score))
	refuse(s.score != "" && s.fixedReplica, "adaptive selection and a fixed replica exclude each other")
	refuse(s.assignedOnly && choosesTables, "assigned tables and chosen tables exclude each other")
	refuse(s.partitionOf == nil, "the key function is nil")
	for name, selector := range s.selectors {
		refuse(name == "" || selector == nil, fmt.Sprintf("selector %q has no name or is nil", name))
	}
	for _, name := range s.tables {
		_, err := pinot.StoredName(name)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
