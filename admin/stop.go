package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// DefaultSettleTime is long enough for most routers to learn of a new replica.
const DefaultSettleTime = 30 * time.Second

// A Verdict says whether some instances may stop.
type Verdict struct {
	// Risks is sorted by resource and partition.
	Risks []Risk
}

// A Risk is a partition that would be left with too few active replicas.
type Risk struct {
	Resource, Partition string
	// Left is how many would count, and Needed is the resource's minimum active
	// replicas, or 1.
	Left, Needed int
	// Settling holds the instances whose replicas are too new to count.
	Settling []string
	// Wait is how long until enough of those count, or 0 if they are too few.
	Wait time.Duration
}

// Safe reports whether the instances may stop.
func (v Verdict) Safe() bool { return len(v.Risks) == 0 }

// String gives the answer and the first few risks, on one line.
func (v Verdict) String() string {
	if v.Safe() {
		return "safe to stop"
	}
	return "not safe to stop: " + firstFew(v.Risks)
}

// String describes the risk, with its names quoted.
func (r Risk) String() string {
	text := fmt.Sprintf("%q of %q would keep %d active replicas and needs %d", r.Partition, r.Resource, r.Left, r.Needed)
	if r.Wait > 0 {
		text += fmt.Sprintf(" (enough will have settled in %s)", (r.Wait + time.Second - 1).Truncate(time.Second))
	}
	return text
}

// CanStop reads the cluster once and applies [CheckStop]. It asks ZooKeeper for
// the time by a transaction that leaves nothing behind; a client that may not
// write uses its own clock.
func (a *Admin) CanStop(ctx context.Context, settle time.Duration, instances ...string) (v Verdict, err error) {
	snap, err := spectator.New(a.cluster).Read(ctx, Topic())
	var now time.Time
	if err == nil {
		now, err = a.zooKeeperTime(ctx)
	}
	if err == nil {
		v, err = CheckStop(snap, now, settle, instances...)
	}
	return v, a.failed(ctx, "check whether instances can stop", err)
}

func (a *Admin) zooKeeperTime(ctx context.Context) (now time.Time, err error) {
	path := layout.Abs(a.core(), "STRAND_CLOCK")
	err = zkconn.Retry(ctx, a.core().Link(), func(s *zkconn.Session) error {
		stats, err := s.Multi(ctx, // Only a set is answered with a time.
			zkconn.CreateOp(path, nil, zkconn.Persistent), zkconn.SetOp(path, nil, zkconn.AnyVersion), zkconn.DeleteOp(path, zkconn.AnyVersion))
		if err == nil {
			now = time.UnixMilli(stats[1].Mtime)
		}
		return err
	})
	if errors.Is(err, helix.ErrDenied) {
		return time.Now(), nil
	}
	return now, err
}

// CheckStop finds the partitions that would lose their last or their minimum
// active replicas if the instances stopped together. The snapshot must have
// [Topic], and now should be by ZooKeeper's clock; no participant's clock matters.
//
// Another instance's replica counts if it is active both as reported and in the
// external view, is still wanted and not on its way down, and its instance is
// enabled and serving. It must also have been so for the settle time: since its
// last transition reached the external view, its instance went live, the controller
// was elected, and its instance's config last changed. Any edit of that counts,
// since ZooKeeper does not say whether it was the one that let queries in.
//
// A record that cannot be read is an error, as is an unknown instance.
func CheckStop(snap *spectator.Snapshot, now time.Time, settle time.Duration, instances ...string) (Verdict, error) {
	if len(instances) == 0 || settle < 0 {
		return Verdict{}, fmt.Errorf("%w: name an instance, and a settle time that is not negative", helix.ErrInvalid)
	}
	s, err := newSurvey(snap)
	if err != nil {
		return Verdict{}, err
	}
	if s.hidden != nil {
		return Verdict{}, s.hidden
	}
	for _, id := range instances {
		if !slices.Contains(snap.LiveInstances().Names(), id) && errors.Is(snap.InstanceConfigs().Err(id), helix.ErrNotFound) {
			return Verdict{}, fmt.Errorf("instance %q: %w", id, helix.ErrNotFound)
		}
	}
	var v Verdict
	for _, name := range reportedBy(snap, instances) {
		if s.isTask(name) {
			continue
		}
		r, err := s.resource(name)
		if errors.Is(err, helix.ErrNotFound) {
			continue // It is being dropped.
		}
		if err != nil {
			return Verdict{}, fmt.Errorf("resource %q: %w", name, err)
		}
		if r.ideal.Enabled() {
			v.Risks = append(v.Risks, r.risks(instances, now, settle)...)
		}
	}
	return v, nil
}

func reportedBy(snap *spectator.Snapshot, instances []string) (resources []string) {
	for _, id := range instances {
		resources = append(resources, snap.CurrentStates(id).Names()...)
	}
	return union(resources)
}

func (r *resource) risks(stopping []string, now time.Time, settle time.Duration) (risks []Risk) {
	routableSince := r.routableSince()
	for _, partition := range r.ideal.Partitions() {
		held := r.held[partition]
		if !slices.ContainsFunc(stopping, func(id string) bool { return r.active(held[id]) }) {
			continue
		}
		risk := Risk{Resource: r.name, Partition: partition, Needed: max(r.number(minActiveField, 1), 1)}
		var waits []time.Duration
		for _, id := range sortedKeys(held) {
			if slices.Contains(stopping, id) || !r.routable(partition, id) {
				continue
			}
			if wait := settle - max(now.Sub(routableSince(partition, id)), 0); wait > 0 {
				risk.Settling, waits = append(risk.Settling, id), append(waits, wait)
			} else {
				risk.Left++
			}
		}
		risk.Left -= r.surplus(partition)
		if short := risk.Needed - risk.Left; short > 0 {
			risk.Left = max(risk.Left, 0)
			if slices.Sort(waits); short <= len(waits) {
				risk.Wait = waits[short-1]
			}
			risks = append(risks, risk)
		}
	}
	return risks
}

// surplus counts the replicas that a FULL_AUTO partition has beyond its number, as
// at the end of a move. The controller is about to drop that many, of its choice.
func (r *resource) surplus(partition string) int {
	replicas := r.number(replicasField, 0)
	if r.ideal.Mode() != helix.FullAuto || replicas == 0 || r.inMaintenance() {
		return 0
	}
	staying := 0
	for id := range r.held[partition] {
		if r.staysActive(partition, id) && !r.disabled(partition, id) {
			staying++
		}
	}
	return max(staying-replicas, 0)
}

func (r *resource) staysActive(partition, id string) bool {
	state := r.held[partition][id]
	return r.active(state) && r.active(cmp.Or(r.pending[Replica{r.name, partition, id}], state))
}

// routable reports whether routers can use a replica now, and will go on to.
func (r *resource) routable(partition, id string) bool {
	m, live := r.members[id]
	if !live || !m.config.Routable() || m.config.NotServing(m.live) || r.disabled(partition, id) ||
		strings.EqualFold(m.config.Field("queriesDisabled"), "true") {
		return false
	}
	if !r.staysActive(partition, id) || r.publishesView() && !r.active(r.view.Replicas(partition).State(id)) {
		return false
	}
	switch r.ideal.Mode() {
	case helix.Customized:
		return m.config.Assignable() && r.active(r.ideal.View().Replicas(partition).State(id))
	case helix.SemiAuto:
		return slices.Contains(r.preference(partition), id)
	default:
		return true
	}
}

// routableSince returns a function that dates a replica by ZooKeeper's clock.
//
// A node's time alone would never let a busy table settle, and a transition's end
// is by the participant's clock. So a transition is dated from its node's last
// write, less how long before the node's newest transition it ended. All are then
// moved on by as much as the external view trails the newest of those writes.
// Each step errs on the late side. A view that was late and has caught up leaves no
// trace, so the election, which ends the usual cause, is a bound too.
func (r *resource) routableSince() func(partition, id string) time.Time {
	newest, lastWrite := map[string]time.Time{}, time.Time{}
	for id, reported := range r.snap.Holders(r.name) {
		for partition := range reported.All() {
			newest[id] = latest(newest[id], reported.Since(partition))
		}
		lastWrite = latest(lastWrite, r.snap.CurrentStates(id).Stat(r.name).Modified)
	}
	lag := latest(r.snap.ExternalViews().Stat(r.name).Modified, lastWrite).Sub(lastWrite)
	elected := r.snap.Records(layout.Controller).Stat(path.Base(string(layout.Leader))).Created
	return func(partition, id string) time.Time {
		states := r.snap.CurrentStates(id)
		reported, _ := states.Get(r.name)
		since := states.Stat(r.name).Modified.Add(lag)
		if ended := reported.Since(partition); !ended.IsZero() {
			since = since.Add(ended.Sub(newest[id]))
		}
		return latest(since, elected, r.snap.LiveInstances().Stat(id).Created, r.snap.InstanceConfigs().Stat(id).Modified)
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
