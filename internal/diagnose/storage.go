package diagnose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/spectator"
)

// examineStorage reports the records that are too large or nearly so, and what the leader says
// that it cannot store. A record is reported once, as the first of those sources has it.
func (r *Report) examineStorage(snap *spectator.Snapshot, now time.Time) {
	found := r.frozenViews(snap, now)
	for path := range snap.Changes(nil) {
		if p, has := problems.OfSize(snap, path); has {
			found = append(found, p)
		}
	}
	told, omitted := leadersProblems(snap)
	seen := map[helix.Path]bool{}
	for _, p := range append(found, told...) {
		if p.Path == "" || !seen[p.Path] {
			r.addStorage(p)
		}
		seen[p.Path] = true
	}
	if omitted > 0 && len(told) > 0 {
		last := told[len(told)-1]
		text := fmt.Sprintf("the leader has %d more problems with its records, which its log names", omitted)
		r.addStorage(problems.Problem{Cause: last.Cause, Text: text})
	}
}

func leadersProblems(snap *spectator.Snapshot) (all []problems.Problem, omitted int) {
	leader, leaderErr := snap.Leader()
	record, recordErr := snap.Record(layout.Problems)
	if leaderErr != nil || recordErr != nil {
		return nil, 0
	}
	return problems.Parse(record, leader.Session())
}

func (r *Report) addStorage(stored problems.Problem) {
	p := Problem{Severity: Critical, Resource: stored.Resource, Instance: stored.Instance, Summary: stored.Text}
	switch stored.Cause {
	case problems.NearLimit:
		p.Severity = Warning
		p.Kind = Oversized
	case problems.TooLarge:
		p.Kind = Oversized
	case problems.Quota:
		p.Kind = QuotaExceeded
	default:
		p.Kind = WriteFailed
	}
	r.add(p)
	if i := slices.IndexFunc(r.Resources, func(r Resource) bool { return r.Name == p.Resource }); i >= 0 {
		r.Resources[i].Health = max(r.Resources[i].Health, p.Severity)
	}
}

// frozenViews finds the external views that a leader has stopped writing, as Java's and Strand's
// earlier ones do when they no longer fit.
func (r *Report) frozenViews(snap *spectator.Snapshot, now time.Time) (found []problems.Problem) {
	leader, err := snap.Leader()
	if err != nil || r.Paused {
		return nil
	}
	for _, resource := range r.Resources {
		if resource.Converged || !isFrozen(snap, resource.Name, rules.IsJavaLeader(leader.Field), now) {
			continue
		}
		path := layout.ExternalViews.Child(resource.Name)
		text := fmt.Sprintf("%s is frozen, since its replicas' states are too large for a znode: %s",
			path, problems.ResourceAdvice)
		frozen := problems.Problem{Cause: problems.TooLarge, Resource: resource.Name, Path: path, Text: text}
		found = append(found, frozen)
	}
	return found
}

// viewOverdue is far longer than a leader takes to show a change in a view.
const viewOverdue = 15 * time.Second

// isFrozen reports whether a view is behind because it would not fit. Java's JSON is indented,
// and so fails somewhat sooner than ours. So one that is near the limit and overdue counts too.
// Under Strand's leader it must be overdue in any case, since that may be about to reduce it.
func isFrozen(snap *spectator.Snapshot, resource string, underJava bool, now time.Time) bool {
	ideal, _ := snap.IdealStates().Get(resource) // A report has only those that can be read.
	stored, _ := snap.ExternalViews().Get(resource)
	if !rules.PublishesView(ideal.Field) || rules.BucketSize(ideal.Field) > 0 || rules.Reduced(stored.Field) != nil {
		return false
	}
	written := snap.ExternalViews().Stat(resource).Modified
	whole := helix.NewRecord(resource)
	overdue := false
	for id, reported := range snap.Holders(resource) {
		for partition, state := range reported.All() {
			whole.SetEntry(partition, id, state)
		}
		changed := snap.CurrentStates(id).Stat(resource).Modified
		overdue = overdue || (changed.After(written) && now.Sub(changed) > viewOverdue)
	}
	if (!underJava && !overdue) || maps.EqualFunc(whole.Maps, stored.Record().Maps, maps.Equal) {
		return false
	}
	_, limit := snap.NearLimit(layout.ExternalViews.Child(resource))
	codec := core.Codec{MaxStored: limit, MaxInflated: core.DefaultMaxInflated, Log: zap.NewNop()}
	data, err := codec.Encode(resource, whole)
	return errors.Is(err, helix.ErrTooLarge) || (underJava && overdue && codec.NearLimit(data))
}

// FullQuotas returns ZooKeeper's quotas on a cluster that are too full for a leader to tell of
// them. Their use cannot be watched, so no snapshot has it. Quotas that cannot be read count as none.
func FullQuotas(ctx context.Context, cluster *helix.Cluster) []zkconn.Quota {
	c := (*core.Cluster)(cluster)
	session, err := c.Link().Connected(ctx)
	if err != nil {
		return nil
	}
	quotas, _ := session.Quotas(ctx, c.Root())
	return slices.DeleteFunc(quotas, func(q zkconn.Quota) bool {
		full := q.Nodes.Lacks(1) || q.Bytes.Lacks(problems.MaxSize)
		return !full || !session.Enforces(ctx, q, c.Root(), problems.MaxSize)
	})
}

// AddQuotas adds a problem for each of [FullQuotas].
func (r *Report) AddQuotas(full []zkconn.Quota) {
	for _, q := range full {
		summary := q.String() + " is full, so writes are refused: raise it, or delete what is not needed"
		r.add(Problem{Severity: Critical, Kind: QuotaExceeded, Summary: summary})
	}
	r.sortProblems()
}
