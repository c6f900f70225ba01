package federation

import (
	"context"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// This file says whether two connections lead to one cluster. Their addresses cannot,
// since a host may have many names. Helix stores no id for a cluster, and a reader
// may not write one, so what is stored anyway has to tell:
//
//   - The path. Clusters under two chroots are two, whatever they hold.
//   - When the cluster's config was created. That parts nearly all clusters at no
//     cost, but not a clone from its original, nor two that were set up together. A
//     cluster also serves with that record deleted, or hidden from its reader.
//   - The instances, with the times of their records and their sessions, and the names
//     of the resources. A session is in one ensemble only. A clone starts with those
//     of its original, and loses them within a session timeout.

// configsDir has children for as long as its cluster exists.
const configsDir helix.Path = "CONFIGS"

// identityTopic is what a source watches. Its router watches all of it but the first
// directory anyway.
func identityTopic() spectator.Topic {
	return spectator.Topics(
		spectator.Names(configsDir),
		spectator.ClusterConfig(),
		spectator.InstanceConfigs(),
		spectator.LiveInstances(),
		spectator.Names(layout.IdealStates),
		spectator.Record(layout.Restoring),
	)
}

// A source is one connection by which a cluster is read: the primary's, or a link's.
type source struct {
	alias string
	path  string // Of the cluster in its ZooKeeper, with the chroot.

	// These are set once the cluster has been reached. That is before the source's
	// router can be seen, and before the source is compared with another.
	cluster  *helix.Cluster
	listener *spectator.Listener // It has identityTopic.
}

func newSource(remote Remote) *source {
	_, chroot := splitConnect(remote.Connect)
	return &source{alias: remote.Alias, path: chroot + "/" + remote.Cluster}
}

// dropped reports that the cluster is gone, or that its ZooKeeper has come back empty.
// It stays gone until a restore is finished.
func (s *source) dropped() bool {
	snap := s.listener.Snapshot()
	if _, err := snap.Record(layout.Restoring); err == nil {
		return true
	}
	configs := snap.Records(configsDir)
	return len(configs.Names()) == 0 && configs.Doubt("") == nil
}

// A sample is what one source shows at one moment.
type sample struct {
	snap    *spectator.Snapshot
	session int64 // The reader's own, or 0 if it has none.
}

func (s *source) sample() sample { return s.sampleOf(s.listener.Snapshot()) }

func (s *source) sampleOf(snap *spectator.Snapshot) sample {
	return sample{snap: snap, session: (*core.Cluster)(s.cluster).Link().Status().Session}
}

// created returns the zero time if the cluster's config is missing or unread.
func (s sample) created() time.Time {
	return s.snap.Records(layout.ClusterConfigs).Stat(s.snap.Cluster()).Created
}

// hasNoInstance reports that no instance's config can be read, so none gets a query.
func (s sample) hasNoInstance() bool {
	for range s.snap.InstanceConfigs().All() {
		return false
	}
	return true
}

// Evidence is what two samples of clusters with the same path show.
type evidence int

const (
	// noEvidence: one of the clusters is being dropped or created.
	noEvidence evidence = iota
	// createdApart: they were created at different times.
	createdApart
	// recordsDiffer: the times of creation do not part them, and their records differ.
	// For one cluster that means that a sample lags behind the other.
	recordsDiffer
	// recordsMatch: every record matches.
	recordsMatch
	// idleOnTwoServers: every record matches, but none is of a session, and the samples
	// come from two ZooKeeper servers that cannot be in one ensemble.
	idleOnTwoServers
	// idleOnUnknownServers: the same, but one of the ZooKeeper servers is not known.
	idleOnUnknownServers
)

func weigh(a, b sample) evidence {
	createdA, createdB := a.created(), b.created()
	dated := !createdA.IsZero() && !createdB.IsZero()
	switch {
	case !dated && (a.hasNoInstance() || b.hasNoInstance()):
		return noEvidence
	case dated && !createdA.Equal(createdB):
		return createdApart
	case !sameRecords(a.snap, b.snap):
		return recordsDiffer
	case len(a.snap.LiveInstances().Names()) > 0:
		return recordsMatch
	case a.session == 0 || b.session == 0:
		return idleOnUnknownServers
	case rivalServers(a.session, b.session):
		return idleOnTwoServers
	}
	return recordsMatch
}

// rivalServers reports that two sessions were granted by different ZooKeeper servers
// with the same number. A session's id is 8 bits of that number, 40 of the time at
// which the server started, and 16 of a count. An ensemble has each number once.
func rivalServers(a, b int64) bool {
	const numberShift, startShift = 56, 16
	return a>>numberShift == b>>numberShift && a>>startShift != b>>startShift
}

func sameRecords(a, b *spectator.Snapshot) bool {
	return sameSet(a.LiveInstances(), b.LiveInstances(), (*helix.LiveInstance).Session) &&
		sameSet(a.InstanceConfigs(), b.InstanceConfigs(), instanceAddress) &&
		slices.Equal(a.IdealStates().Names(), b.IdealStates().Names())
}

func instanceAddress(config *instanceconfig.Config) string {
	return config.Host() + ":" + config.Port()
}

// sameSet compares the names and stats of two sets of records, and one mark of each.
func sameSet[T any](a, b spectator.Set[T], mark func(T) string) bool {
	names := a.Names()
	if !slices.Equal(names, b.Names()) {
		return false
	}
	for _, name := range names {
		// Two connections may have different credentials. What one may not read says nothing.
		if a.Doubt(name) != nil || b.Doubt(name) != nil {
			continue
		}
		if a.Stat(name) != b.Stat(name) {
			return false
		}
		recordA, errA := a.Get(name)
		recordB, errB := b.Get(name)
		if errA == nil && errB == nil && mark(recordA) != mark(recordB) {
			return false
		}
	}
	return true
}

// A verdict is what is known of two sources.
type verdict int

const (
	// unrelated sources were created at different times, or have shown nothing yet.
	unrelated verdict = iota
	// distinct sources were shown by their records to be two clusters.
	distinct
	// undecided sources may be one cluster, so no query may use both.
	undecided
	// identical sources are one cluster.
	identical
)

// after returns the verdict in the light of new evidence, and whether it should be
// checked by [compareInSync]. Two views of one cluster often differ for a moment, so
// a difference alone never parts sources that are, or may be, one cluster.
func (v verdict) after(e evidence) (next verdict, check bool) {
	mayBeOne := v == identical || v == undecided
	switch {
	case e == recordsMatch:
		return identical, false
	case e == createdApart && mayBeOne:
		// The cluster was created again, or one of the names now leads elsewhere.
		return undecided, true
	case e == createdApart:
		return unrelated, false
	case e == recordsDiffer && v == unrelated:
		return undecided, true
	case e == recordsDiffer:
		return v, mayBeOne
	case e == idleOnTwoServers && v != identical: // If they are, the one server has restarted.
		return distinct, false
	case e == idleOnUnknownServers && v == unrelated:
		return undecided, false
	}
	return v, false
}

// compareInSync compares two sources free of lag. It reports false if it cannot tell,
// because one does not answer in time, or changed meanwhile.
//
// It syncs them in turn, twice. If neither has changed between its two samples, the
// two were compared as of one moment, at which one cluster would have matched itself.
func compareInSync(ctx context.Context, a, b *source) (verdict, bool) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var samples []sample
	for _, s := range []*source{a, b, a, b} {
		snap, err := s.listener.Sync(ctx)
		if err != nil || snap.Stale() {
			return undecided, false
		}
		samples = append(samples, s.sampleOf(snap))
	}
	firstA, firstB, secondA, secondB := samples[0], samples[1], samples[2], samples[3]
	steady := firstA.matches(secondA) && firstB.matches(secondB)
	switch weigh(secondA, secondB) {
	case recordsMatch:
		return identical, true
	case createdApart, recordsDiffer:
		return distinct, steady
	}
	return undecided, false
}

func (s sample) matches(later sample) bool {
	return s.created().Equal(later.created()) && sameRecords(s.snap, later.snap)
}
