// Package restore rebuilds a cluster from a dump of its znodes. [Read] checks the dump,
// [NewPlan] decides what comes back, and [Plan.Write] stores that.
//
// A dump is older than the loss of the cluster, so two things in it cannot be believed. Its
// records of holders may be out of date, and are marked so that the controller confirms
// them. Fencing tokens were issued after it, and so a [Record] lifts later ones above those.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/znodes"
)

// A Dump is the znodes of one cluster. It is not changed once it is read.
type Dump struct {
	Cluster string
	// Verified says that it had a summary, which shows it to be whole.
	Verified bool
	// Size is the bytes of its paths and data.
	Size int

	digest   string
	nodes    map[helix.Path]znodes.Node // By path within the cluster. The root's is "".
	children map[helix.Path][]string    // Each list is sorted.
}

// Read reads what "strand dump" printed. It returns a [helix.ErrInvalid] unless that is a
// whole cluster.
func Read(r io.Reader) (*Dump, error) {
	d, err := read(r)
	if err != nil {
		return nil, fmt.Errorf("%w: not a whole dump of a cluster: %w", helix.ErrInvalid, err)
	}
	return d, nil
}

func read(r io.Reader) (*Dump, error) {
	nodes, err := znodes.Read(r)
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, errors.New("it is empty")
	}
	slices.SortStableFunc(nodes, func(a, b znodes.Node) int { return strings.Compare(a.Path, b.Path) })
	root := nodes[0]
	if root.Summary != nil {
		if err := root.Summary.Check(nodes); err != nil {
			return nil, err
		}
	}
	d := &Dump{
		Cluster:  strings.TrimPrefix(root.Path, "/"),
		Verified: root.Summary != nil,
		digest:   znodes.Digest(nodes),
		nodes:    map[helix.Path]znodes.Node{"": root},
		children: map[helix.Path][]string{},
	}
	if helix.CheckName(d.Cluster) != nil {
		return nil, fmt.Errorf("it begins with %q, which is no cluster's own znode", root.Path)
	}
	for _, node := range nodes[1:] {
		if err := d.add(node); err != nil {
			return nil, err
		}
	}
	for _, required := range core.RequiredNodes(d.Cluster) {
		if !d.has(helix.Path(required)) {
			return nil, fmt.Errorf("it lacks %s", required)
		}
	}
	return d, nil
}

// add takes nodes in the order of their paths.
func (d *Dump) add(node znodes.Node) error {
	within, inside := strings.CutPrefix(node.Path, "/"+d.Cluster+"/")
	if !inside || within == "" {
		return fmt.Errorf("%q is not within cluster %s", node.Path, d.Cluster)
	}
	if err := core.CheckPath(within); err != nil {
		return err
	}
	path := helix.Path(within)
	dir, name := split(path)
	parent, hasParent := d.nodes[dir]
	switch {
	case d.has(path):
		return fmt.Errorf("it has %q twice", node.Path)
	case !hasParent || parent.Ephemeral:
		return fmt.Errorf("it lacks the parent of %q", node.Path)
	}
	d.nodes[path] = node
	d.children[dir] = append(d.children[dir], name)
	d.Size += len(node.Path) + len(node.Data)
	return nil
}

func split(path helix.Path) (dir helix.Path, name string) {
	slash := strings.LastIndexByte(string(path), '/')
	return path[:max(slash, 0)], string(path[slash+1:])
}

func (d *Dump) has(path helix.Path) bool {
	_, found := d.nodes[path]
	return found
}

// record returns the record at a path with its buckets merged, or a [helix.ErrNotFound].
func (d *Dump) record(ctx context.Context, codec core.Codec, path helix.Path) (*helix.Record, error) {
	decode := func(path helix.Path) (*helix.Record, error) {
		node, found := d.nodes[path]
		if !found {
			return nil, core.ReadError(string(path), helix.ErrNotFound)
		}
		return znrecord.Decode(ctx, codec, node.Path, node.Data)
	}
	head, err := decode(path)
	if err != nil {
		return nil, err
	}
	listBuckets := func() ([]string, error) { return d.children[path], nil }
	readBucket := func(name string) (*helix.Record, error) { return decode(path.Child(name)) }
	return head, znrecord.MergeBuckets(head, listBuckets, readBucket)
}

// idealStates returns those that can be read, by name. The others come back as they are,
// and spoil only their own resources, as they did before.
func (d *Dump) idealStates(ctx context.Context, codec core.Codec) map[string]*helix.IdealState {
	ideals := map[string]*helix.IdealState{}
	for _, name := range d.children[layout.IdealStates] {
		if record, err := d.record(ctx, codec, layout.IdealStates.Child(name)); err == nil {
			ideals[name] = helix.NewIdealState(record)
		}
	}
	return ideals
}
