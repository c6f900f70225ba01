package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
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
	// Left is how many would count. Needed is the resource's minimum active replicas.
	// Where none is set it is a majority of three or more replicas, and else 1.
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
	text := fmt.Sprintf("%q of %q would keep %d active replicas and needs %d",
		r.Partition, r.Resource, r.Left, r.Needed)
	if r.Wait > 0 {
		roundedUp := (r.Wait + time.Second - 1).Truncate(time.Second)
		text += fmt.Sprintf(" (enough will have settled in %s)", roundedUp)
	}
	return text
}

// CanStop reads the cluster once and applies [CheckStop]. It asks ZooKeeper for
// the time by a transaction that leaves nothing behind; a client that may not
// write uses its own clock.
func (a *Admin) CanStop(ctx context.Context, settle time.Duration, instances ...string) (v Verdict, err error) {
	v, err = a.canStop(ctx, settle, instances)
	return v, a.failed(ctx, "check whether instances can stop", err)
}

func (a *Admin) canStop(ctx context.Context, settle time.Duration, instances []string) (Verdict, error) {
	snap, err := spectator.New(a.cluster).Read(ctx, Topic())
	if err != nil {
		return Verdict{}, err
	}
	now, err := a.zooKeeperTime(ctx)
	if err != nil {
		return Verdict{}, err
	}
	return CheckStop(snap, now, settle, instances...)
}

// zooKeeperTime creates, sets and deletes a node in one transaction. The set is there
// because only its answer has a time in it.
func (a *Admin) zooKeeperTime(ctx context.Context) (time.Time, error) {
	path := layout.Abs(a.core(), "STRAND_CLOCK")
	var now time.Time
	err := zkconn.Retry(ctx, a.core().Link(), func(s *zkconn.Session) error {
		stats, err := s.Multi(ctx,
			zkconn.CreateOp(path, nil, zkconn.Persistent),
			zkconn.SetOp(path, nil, zkconn.AnyVersion),
			zkconn.DeleteOp(path, zkconn.AnyVersion))
		if err == nil {
			now = time.UnixMilli(stats[1].Mtime)
		}
		return err
	})
	if zkconn.Forbidden(err) {
		return time.Now(), nil
	}
	return now, err
}

// CheckStop finds the partitions that would keep fewer active replicas than
// [Risk.Needed] if the instances stopped together. The snapshot must have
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
	s, err := newSurvey(snap, now)
	if err != nil {
		return Verdict{}, err
	}
	if s.hidden != nil {
		return Verdict{}, s.hidden
	}
	var resources []string
	for _, id := range instances {
		if s.cluster.Instances[id] == nil {
			return Verdict{}, fmt.Errorf("instance %q: %w", id, helix.ErrNotFound)
		}
		resources = append(resources, snap.CurrentStates(id).Names()...)
	}

	var v Verdict
	for _, name := range union(resources) {
		r, err := s.resource(name)
		if errors.Is(err, errTask) || errors.Is(err, errNoIdealState) {
			continue // Its replicas are on their way out anyway.
		}
		if err != nil {
			return Verdict{}, fmt.Errorf("resource %q: %w", name, err)
		}
		if r.Settings.Enabled {
			v.Risks = append(v.Risks, r.risks(instances, now, settle)...)
		}
	}
	return v, nil
}

// risks returns the partitions that have an active replica on a stopping instance,
// and too few elsewhere.
func (r *resource) risks(stopping []string, now time.Time, settle time.Duration) []Risk {
	dates := r.newReplicaDates()
	var risks []Risk
	for _, partition := range r.Ideal.Partitions() {
		held := r.held[partition]
		if !slices.ContainsFunc(stopping, func(id string) bool { return r.serving.Serves(partition, held[id]) }) {
			continue
		}
		risk := Risk{Resource: r.Name, Partition: partition, Needed: r.Settings.MustStayUp(r.replicaCount(partition))}
		var waits []time.Duration // One for each replica that is settling.
		for _, id := range sortedKeys(held) {
			if slices.Contains(stopping, id) || !r.routable(partition, id) {
				continue
			}
			age := max(now.Sub(dates.routableSince(partition, id)), 0)
			if age >= settle {
				risk.Left++
				continue
			}
			risk.Settling = append(risk.Settling, id)
			waits = append(waits, settle-age)
		}

		risk.Left -= r.surplus(partition)
		lacking := risk.Needed - risk.Left
		if lacking <= 0 {
			continue
		}
		risk.Left = max(risk.Left, 0)
		if lacking <= len(waits) {
			slices.Sort(waits)
			risk.Wait = waits[lacking-1]
		}
		risks = append(risks, risk)
	}
	return risks
}

// replicaCount returns how many replicas a partition has when every instance is up.
func (r *resource) replicaCount(partition string) int {
	count := 0
	switch {
	case r.Settings.Mode == helix.Customized:
		for _, state := range r.Ideal.View().Replicas(partition).All() {
			if r.serving.Serves(partition, state) {
				count++
			}
		}
		return count
	case r.followsList(partition):
		return min(len(r.preference(partition)), r.model.Places())
	default:
		// With fewer instances than replicas, a majority of those asked for could never stay.
		for _, instance := range r.cluster.Instances {
			if instance.Config != nil && r.Settings.Keeps(instance.Config) {
				count++
			}
		}
		return min(r.Settings.Replicas(r.model, count), count, r.model.Places())
	}
}

// surplus counts the replicas that a FULL_AUTO partition has beyond its number, as
// at the end of a move. The controller is about to drop that many, of its choice.
func (r *resource) surplus(partition string) int {
	replicas := r.Settings.Replicas(r.model, len(r.cluster.Names))
	if !r.placesReplicas() || r.followsList(partition) || replicas <= 0 {
		return 0
	}
	staying := 0
	for id := range r.held[partition] {
		if r.staysActive(partition, id) && !rules.Hidden(r.liveConfig(id)) {
			staying++
		}
	}
	return max(staying-replicas, 0)
}

// staysActive reports whether a replica serves, and nothing has asked it to stop.
func (r *resource) staysActive(partition, id string) bool {
	state := r.held[partition][id]
	next := cmp.Or(r.moving[planner.Replica{Instance: id, Partition: partition}], state)
	return r.serving.Serves(partition, state) && r.serving.Serves(partition, next) && !r.disabled(partition, id)
}

// routable reports whether routers can use a replica now, and will go on to.
func (r *resource) routable(partition, id string) bool {
	config := r.liveConfig(id)
	if rules.WhyNoQueries(config, r.liveNode(id)) != "" || !r.staysActive(partition, id) {
		return false
	}
	if r.Settings.PublishesView && !r.serving.Serves(partition, r.view.Replicas(partition).State(id)) {
		return false
	}
	// It must also be one that the ideal state still wants. One that a preference list has
	// lost may go as soon as the list's own replicas serve.
	switch {
	case r.Settings.Mode == helix.Customized:
		return rules.Assignable(config) && r.serving.Serves(partition, r.Ideal.View().Replicas(partition).State(id))
	case r.followsList(partition):
		return slices.Contains(r.preference(partition), id)
	default:
		return true
	}
}
