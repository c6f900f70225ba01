package zktxn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/strand/strand/internal/zk/zkconn"
)

// A Stage holds what some writes would make of their nodes. The zero value holds nothing.
type Stage struct {
	// dirs is by a node's directory, and then by its name.
	dirs map[string]map[string]staged
}

// A staged is a node as the writes so far leave it.
type staged struct {
	existed bool // Whether ZooKeeper has it.
	exists  bool
	data    []byte
	// stat is the one that was read before the first write, so that a later one is
	// checked against what ZooKeeper has. It is zero for a node that the writes create.
	stat zkconn.Stat
}

func (s Stage) clone() Stage {
	dirs := make(map[string]map[string]staged, len(s.dirs))
	for dir, nodes := range s.dirs {
		dirs[dir] = maps.Clone(nodes)
	}
	return Stage{dirs: dirs}
}

func (s Stage) node(abs string) (node staged, written bool) {
	node, written = s.dirs[path.Dir(abs)][path.Base(abs)]
	return node, written
}

func (s *Stage) apply(w Write) {
	node, written := s.node(w.path)
	if !written {
		node.existed = w.verb != create
	}
	node.exists = w.verb != remove
	node.data = w.data
	node.stat = w.read
	node.stat.DataLength = int32(len(w.data)) //nolint:gosec // A node is far smaller than 2 GiB.

	dir := path.Dir(w.path)
	if s.dirs == nil {
		s.dirs = map[string]map[string]staged{}
	}
	if s.dirs[dir] == nil {
		s.dirs[dir] = map[string]staged{}
	}
	s.dirs[dir][path.Base(w.path)] = node
}

// withChildren returns a stored stat, with the children counted that the writes add and remove.
func (s Stage) withChildren(dir string, stat zkconn.Stat) zkconn.Stat {
	for _, child := range s.dirs[dir] {
		switch {
		case child.exists && !child.existed:
			stat.NumChildren++
		case child.existed && !child.exists:
			stat.NumChildren--
		}
	}
	return stat
}

func notFound(node string) error { return fmt.Errorf("%s: %w", node, zkconn.ErrNotFound) }

// Get reads a node as the writes so far would leave it. So do [Plan.GetMany], [Plan.Stat]
// and [Plan.Children]. They may run side by side, though not beside a write.
func (p *Plan) Get(ctx context.Context, node string) ([]byte, zkconn.Stat, error) {
	staged, written := p.stage.node(node)
	switch {
	case !written:
		return p.session.Get(ctx, node)
	case !staged.exists:
		return nil, zkconn.Stat{}, notFound(node)
	default:
		return staged.data, staged.stat, nil
	}
}

// GetMany is Get for several nodes.
func (p *Plan) GetMany(ctx context.Context, nodes []string) []zkconn.Read {
	reads := p.session.GetMany(ctx, nodes)
	for i, node := range nodes {
		if _, written := p.stage.node(node); written {
			reads[i].Data, reads[i].Stat, reads[i].Err = p.Get(ctx, node)
		}
	}
	return reads
}

// Stat is Get without the data. Only its count of children includes those of the writes.
func (p *Plan) Stat(ctx context.Context, node string) (stat zkconn.Stat, err error) {
	if _, written := p.stage.node(node); written {
		_, stat, err = p.Get(ctx, node)
	} else {
		stat, err = p.session.Stat(ctx, node)
	}
	return p.stage.withChildren(node, stat), err
}

// Children returns a node's sorted children, and its stat.
func (p *Plan) Children(ctx context.Context, node string) ([]string, zkconn.Stat, error) {
	names, stat, err := p.session.Children(ctx, node)
	if _, written := p.stage.node(node); written && (err == nil || errors.Is(err, zkconn.ErrNotFound)) {
		_, stat, err = p.Get(ctx, node)
	}
	if err != nil {
		return nil, zkconn.Stat{}, err
	}
	children := p.stage.dirs[node]
	names = slices.DeleteFunc(names, func(name string) bool {
		_, written := children[name]
		return written
	})
	for name, child := range children {
		if child.exists {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, stat, nil
}

// Sync has the session's server catch up with the ensemble.
func (p *Plan) Sync(ctx context.Context, node string) error {
	return zkconn.Ignore(p.session.Sync(ctx, node), zkconn.ErrNotFound)
}

// Rehearse is [Run] that commits nothing. Prepare reads through what the stage holds, and
// if it succeeds, its writes are added to that.
func Rehearse(ctx context.Context, src zkconn.Source, stage *Stage, prepare func(*Plan) error) error {
	var aborted error
	err := zkconn.Retry(ctx, src, func(session *zkconn.Session) error {
		plan := newPlan(session)
		plan.stage = stage.clone()
		err := prepare(plan)
		switch {
		case err == nil:
			*stage = plan.stage
		case plan.aborted:
			aborted = err
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return aborted
}
