package participant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/restore"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/replica"
	"github.com/strand/strand/participant/internal/session"
)

// A Copy is one partition's data on this instance's disk.
type Copy struct {
	Resource, Partition string
	// Model names the resource's state model, which the dump may not know.
	Model string
	// Token is the greatest [Lease.Token] under which it was written.
	Token int64
	// Writes orders the copies that have the same token, as the length of a log does.
	Writes int64
}

// WithInventory sets how to list the whole copies on this instance's disk. It is called
// before the instance first joins a cluster that was restored from a dump, and before each
// later join while it has no replica. The copy that has come furthest is the one that its
// partition goes on from. An error fails that attempt to join, and the context ends with the
// attempt or its session.
//
// Without it a participant goes by its own memory, which a restart erases.
func WithInventory(list func(context.Context) ([]Copy, error)) Option {
	return func(s *settings) { s.inventory = list }
}

// An origin is what a session finds of the cluster's last restore. The zero origin is that
// of a cluster that has had none.
type origin struct {
	restored    bool
	tokenOffset int64
	// firstJoin says that the instance has had no session since. All that ZooKeeper holds of
	// its replicas is then from the dump.
	firstJoin bool
}

// readOrigin fails on a record that it cannot read, since the tokens would be too low.
func readOrigin(ctx context.Context, s *session.Session) (origin, error) {
	stored, err := s.Whole(ctx, restore.Path)
	if err != nil || stored == nil {
		return origin{}, err
	}
	record, err := restore.Parse(stored)
	if err != nil {
		return origin{}, err
	}
	sessions, err := s.Children(ctx, layout.Sessions(s.Instance))
	if err != nil {
		return origin{}, err
	}
	restored, err := createdAt(ctx, s, restore.Path)
	if err != nil {
		return origin{}, err
	}
	found := origin{restored: true, tokenOffset: record.TokenOffset, firstJoin: true}
	for _, dir := range sessions {
		began, err := createdAt(ctx, s, dir)
		if err != nil {
			return origin{}, err
		}
		found.firstJoin = found.firstJoin && began < restored
	}
	return found, nil
}

// createdAt returns the zxid that created a node, or 0 if there is none.
func createdAt(ctx context.Context, s *session.Session, path helix.Path) (zxid int64, err error) {
	err = s.Retry(ctx, func() error {
		stat, err := s.ZK.Stat(ctx, s.Abs(path))
		zxid = stat.Czxid
		return zkconn.Ignore(err, helix.ErrNotFound)
	})
	return zxid, err
}

// testify gives each replica what the instance knows of it, for its first session in a
// restored cluster.
func (p *Participant) testify(ctx context.Context, t *term) error {
	// What a stuck callback does to a copy later would make the testimony false.
	if err := p.calls.Unfinished(); err != nil {
		return fmt.Errorf("take the inventory: %w", err)
	}
	ctx, detach := concur.Within(ctx, t.ctx)
	defer detach()
	copies, err := p.copies(ctx)
	if err != nil {
		return err
	}
	byResource := map[string][]Copy{}
	for _, c := range copies {
		byResource[c.Resource] = append(byResource[c.Resource], c)
	}
	for resource, copies := range byResource {
		if err := p.testifyOf(ctx, t, resource, copies); err != nil {
			return err
		}
	}
	return nil
}

// copies returns what the inventory lists, and forgets the replicas that it does not. With no
// inventory it returns the replicas, each with the moment until which it is known to have served.
func (p *Participant) copies(ctx context.Context) (copies []Copy, err error) {
	if p.settings.inventory == nil {
		for _, r := range p.replicas.All() {
			if !r.Unfilled {
				c := Copy{Resource: r.Resource, Partition: r.Partition, Model: r.Model.Name(), Token: r.ServedUntil}
				copies = append(copies, c)
			}
		}
		return copies, nil
	}
	copies, err = p.takeInventory(ctx)
	if err != nil {
		return nil, fmt.Errorf("take the inventory: %w", err)
	}
	listed := map[replica.Key]bool{}
	for _, c := range copies {
		err := errors.Join(helix.CheckName(c.Resource), checkPartition(c.Partition), helix.CheckName(c.Model))
		if err != nil {
			return nil, fmt.Errorf("the inventory's resource, partition or model in %+v: %w", c, err)
		}
		listed[replica.Key{Resource: c.Resource, Partition: c.Partition}] = true
	}
	for _, r := range p.replicas.All() {
		if !listed[r.Key] {
			p.replicas.Drop(r.Key)
		}
	}
	return copies, nil
}

func (p *Participant) takeInventory(ctx context.Context) ([]Copy, error) {
	var copies []Copy
	err := p.calls.Run(ctx, "the inventory", func() (err error) {
		copies, err = p.settings.inventory(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return copies, nil
}

func (p *Participant) testifyOf(ctx context.Context, t *term, resource string, copies []Copy) error {
	record, err := t.session.Whole(ctx, layout.IdealStates.Child(resource))
	if err != nil && !session.Unusable(err) {
		return err
	}
	ideal := helix.NewIdealState(cmp.Or(record, helix.NewRecord(resource)))
	partitions := slices.Sorted(slices.Values(ideal.Partitions()))
	unreported, err := idleReplica(ctx, t.models, cmp.Or(ideal.Model(), copies[0].Model), ideal)
	if err != nil {
		return err
	}
	for _, c := range copies {
		key := replica.Key{Resource: resource, Partition: c.Partition}
		r, held := p.replicas.Get(key)
		if !held {
			r = unreported
		}
		if r.Model == nil {
			continue // The cluster lacks its model too, of which Models has warned.
		}
		_, listed := slices.BinarySearch(partitions, c.Partition)
		r.Unfilled = false
		r.Testimony = holders.Testimony{Reached: holders.Position{Token: c.Token, Writes: c.Writes}, Unlisted: !listed}
		p.replicas.Put(key, r)
	}
	return nil
}

// idleReplica returns what a copy is if no session is known to have reported it. That is the
// zero replica if the cluster has no usable model of that name.
func idleReplica(
	ctx context.Context, models *session.Models, name string, ideal *helix.IdealState,
) (replica.Replica, error) {
	model, err := models.Get(ctx, name)
	if err != nil || model == nil {
		return replica.Replica{}, err
	}
	header := replica.Header{
		field.Model:      name,
		field.Factory:    cmp.Or(ideal.Field(field.Factory), message.DefaultFactory),
		field.BucketSize: strconv.Itoa(rules.BucketSize(ideal.Field)),
	}
	return replica.Replica{Model: model, State: model.Initial(), Header: header}, nil
}
