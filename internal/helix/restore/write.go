package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
	"github.com/strand/strand/internal/zk/znodes"
)

// These are the fields of the record at [layout.Restoring]. Each transaction of a restore
// writes it, at the version that it read. So the record tells exactly how far a restore has
// come after a reply was lost or its process died, and of two that run at once only one
// makes each step.
const (
	planField = "PLAN"   // The digest of the nodes that are being stored.
	doneField = "STORED" // How many of those between the first transaction and the last are.
)

// nodesPerTransaction keeps one transaction from holding up ZooKeeper's other clients.
const nodesPerTransaction = 1000

// maxRaces bounds the attempts against another writer, since its node may be there to stay.
const maxRaces = 8

var errOtherWriter = errors.New("another client has written to the cluster: stop it, drop the cluster and begin again")

// A writer takes a plan's steps. Its methods are called by one goroutine.
type writer struct {
	*Plan
	first, middle, last []znodes.Node
	digest              string
	// sentLast says that the last transaction may have been applied.
	sentLast bool
}

// A progress is what ZooKeeper shows of a restore.
type progress struct {
	hasRoot, begun, finished bool
	// Once it has begun, these are the count in the record of progress, and its stat.
	stored int
	stat   zkconn.Stat
}

func (p *Plan) writer() *writer {
	w := &writer{Plan: p}
	w.first, w.middle, w.last = p.phases()
	w.digest = znodes.Digest(slices.Concat(w.first, w.middle, w.last))
	return w
}

// Check returns the error with which [Plan.Write] would refuse to begin. It writes nothing.
func (p *Plan) Check(ctx context.Context) error {
	w := p.writer()
	return zkconn.Retry(ctx, p.cluster.Link(), func(s *zkconn.Session) error {
		_, err := w.look(ctx, s)
		if err != nil {
			return err
		}
		return w.checkSizes(s)
	})
}

// Write stores the plan, or the rest of it if an earlier call was cut short. Call
// [Plan.Check] first. It returns a [helix.ErrExists] if anything else has the cluster's name.
func (p *Plan) Write(ctx context.Context) error {
	w := p.writer()
	races := 0
	lostRace := func(err error) bool {
		races++
		return errors.Is(err, errOtherWriter) && races < maxRaces
	}
	return zktxn.Contend(ctx, lostRace, func() error {
		return zkconn.Retry(ctx, p.cluster.Link(), func(s *zkconn.Session) error { return w.run(ctx, s) })
	})
}

func (w *writer) run(ctx context.Context, s *zkconn.Session) error {
	for {
		at, err := w.look(ctx, s)
		if err != nil || at.finished {
			return err
		}
		finished, err := w.step(ctx, s, at)
		if err != nil || finished {
			return err
		}
	}
}

// look finds out how far the restore has come.
func (w *writer) look(ctx context.Context, s *zkconn.Session) (progress, error) {
	if err := s.Sync(ctx, w.cluster.Root()); err != nil {
		return progress{}, err
	}
	names, root, err := s.Children(ctx, w.cluster.Root())
	if err != nil {
		return progress{}, zkconn.Ignore(err, helix.ErrNotFound)
	}
	// An operator may have made the root, to set an ACL. For the models see [writer.javasModels].
	names = slices.DeleteFunc(names, func(name string) bool { return name == string(layout.StateModels) })
	if len(names) == 0 && root.DataLength == 0 {
		return progress{hasRoot: true}, nil
	}
	record, stat, err := w.read(ctx, s, layout.Restoring)
	if errors.Is(err, helix.ErrNotFound) {
		return w.lookAtCluster(ctx, s)
	}
	if err != nil {
		return progress{}, err
	}
	stored, err := strconv.Atoi(record.Simple[doneField])
	isOurs := record.Simple[formatField] == format && record.Simple[planField] == w.digest
	if !isOurs || err != nil || stored < 0 || stored > len(w.middle) {
		return progress{}, fmt.Errorf("%s %w, as part of another dump: restore that one again, or drop the cluster",
			w.cluster.Root(), helix.ErrExists)
	}
	return progress{hasRoot: true, begun: true, stored: stored, stat: stat}, nil
}

// lookAtCluster tells our own finished work from a cluster that must not be overwritten.
func (w *writer) lookAtCluster(ctx context.Context, s *zkconn.Session) (progress, error) {
	exists := fmt.Errorf("%s %w, and a restore overwrites nothing", w.cluster.Root(), helix.ErrExists)
	stored, _, err := w.read(ctx, s, Path)
	if errors.Is(err, helix.ErrNotFound) || errors.Is(err, helix.ErrBadRecord) {
		return progress{}, exists
	}
	if err != nil {
		return progress{}, err
	}
	record, err := Parse(stored)
	switch {
	case err != nil || record.Dump != w.dump.digest:
		return progress{}, exists
	case w.sentLast:
		return progress{finished: true}, nil
	default:
		finished := record.Time.UTC().Format(time.RFC3339)
		return progress{}, fmt.Errorf("%w: a restore of this dump was finished at %s", exists, finished)
	}
}

func (w *writer) read(ctx context.Context, s *zkconn.Session, path helix.Path) (*helix.Record, zkconn.Stat, error) {
	abs := layout.Abs(w.cluster, path)
	data, stat, err := s.Get(ctx, abs)
	if err != nil {
		return nil, stat, err
	}
	record, err := znrecord.Decode(ctx, w.cluster.Codec(), abs, data)
	return record, stat, err
}

// step sends the next transaction, and reports whether that was the last.
func (w *writer) step(ctx context.Context, s *zkconn.Session, at progress) (isLast bool, err error) {
	var ops []zkconn.Op
	switch {
	case !at.begun:
		err = zkconn.EnsurePath(ctx, s, "/")
		ops = w.opening(at)
	case at.stored < len(w.middle):
		ops = w.batch(s, at)
	default:
		var present []string
		present, err = w.javasModels(ctx, s)
		ops = w.closing(at, present, time.Now())
		isLast = true
		w.sentLast = true
	}
	if err != nil {
		return false, err
	}
	_, err = s.Multi(ctx, ops...)
	if errors.Is(err, helix.ErrExists) || errors.Is(err, helix.ErrConflict) || errors.Is(err, helix.ErrNotFound) {
		return false, fmt.Errorf("%w: %w", errOtherWriter, err)
	}
	return isLast, err
}

// javasModels returns the absolute paths of the state models and their directory, if those
// exist. A Java controller stores its built-in ones as it starts, and makes their parents,
// before it finds that there is no cluster. The dump's take their place.
func (w *writer) javasModels(ctx context.Context, s *zkconn.Session) ([]string, error) {
	dir := layout.Abs(w.cluster, layout.StateModels)
	names, _, err := s.Children(ctx, dir)
	if err != nil {
		return nil, zkconn.Ignore(err, helix.ErrNotFound)
	}
	paths := []string{dir}
	for _, name := range names {
		paths = append(paths, dir+"/"+name)
	}
	return paths, nil
}

func (w *writer) opening(at progress) []zkconn.Op {
	root := zkconn.CreateOp(w.cluster.Root(), w.data[""], zkconn.Persistent)
	if at.hasRoot {
		root = zkconn.SetOp(w.cluster.Root(), w.data[""], zkconn.AnyVersion)
	}
	begin := zkconn.CreateOp(layout.Abs(w.cluster, layout.Restoring), w.progressData(0), zkconn.Persistent)
	return append([]zkconn.Op{root, begin}, creations(w.first)...)
}

// batch returns as many of the nodes that are left as fit, and at least one.
func (w *writer) batch(s *zkconn.Session, at progress) []zkconn.Op {
	advance := func(stored int) zkconn.Op {
		return zkconn.SetOp(layout.Abs(w.cluster, layout.Restoring), w.progressData(stored), at.stat.Version)
	}
	left := w.middle[at.stored:]
	ops := slices.Insert(creations(left[:min(len(left), nodesPerTransaction)]), 0, advance(len(w.middle)))
	count := max(s.Fits(ops...)-1, 1)
	ops[0] = advance(at.stored + count) // It is no longer than the one that was measured.
	return ops[:1+count]
}

// closing overwrites the nodes that are present, and creates the others.
func (w *writer) closing(at progress, present []string, now time.Time) []zkconn.Op {
	record := Record{Time: now, Dump: w.dump.digest, TokenOffset: tokenOffset(now, at.stat.Mzxid)}
	data, _ := record.stored().MarshalJSON() // It holds only digits and letters.
	ops := []zkconn.Op{
		zkconn.DeleteOp(layout.Abs(w.cluster, layout.Restoring), at.stat.Version),
		zkconn.CreateOp(layout.Abs(w.cluster, Path), data, zkconn.Persistent),
	}
	for i, op := range creations(w.last) {
		if node := w.last[i]; slices.Contains(present, node.Path) {
			op = zkconn.SetOp(node.Path, node.Data, zkconn.AnyVersion)
		}
		ops = append(ops, op)
	}
	return ops
}

func (w *writer) progressData(stored int) []byte {
	r := helix.NewRecord(string(layout.Restoring))
	r.Simple[formatField] = format
	r.Simple[planField] = w.digest
	r.Simple[doneField] = strconv.Itoa(stored)
	data, _ := r.MarshalJSON() // It holds only digits and letters.
	return data
}

func creations(nodes []znodes.Node) []zkconn.Op {
	ops := make([]zkconn.Op, len(nodes))
	for i, node := range nodes {
		ops[i] = zkconn.CreateOp(node.Path, node.Data, zkconn.Persistent)
	}
	return ops
}

// checkSizes refuses a plan of which some transaction would be too large.
func (w *writer) checkSizes(s *zkconn.Session) error {
	fits := func(ops []zkconn.Op) bool { return s.Fits(ops...) == len(ops) }
	const problem = "%s is %w for one request to ZooKeeper"
	if !fits(w.opening(progress{})) {
		return fmt.Errorf(problem, "the cluster's config", helix.ErrTooLarge)
	}
	if !fits(w.closing(progress{}, nil, time.Now())) {
		return fmt.Errorf(problem, "the sum of the state models and the controller's records", helix.ErrTooLarge)
	}
	advance := zkconn.SetOp(layout.Abs(w.cluster, layout.Restoring), w.progressData(len(w.middle)), 0)
	for i, create := range creations(w.middle) {
		if !fits([]zkconn.Op{advance, create}) {
			return fmt.Errorf(problem, w.middle[i].Path, helix.ErrTooLarge)
		}
	}
	return nil
}
