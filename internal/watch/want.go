package watch

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/zk/zkconn"
)

// A Rule says what to watch at a path, and what that brings in.
type Rule[V any] struct {
	// Name is unique among a cache's rules.
	Name string
	// List watches the node's child list instead of its data.
	List bool
	// Child, with List, applies to each child.
	Child *Rule[V]
	// Once, in a Child rule, reads the child without a watch, since it never changes.
	Once bool
	// Abridged says that what Policy.Abridge leaves of the node's value is enough.
	Abridged bool
	// Then gives what else to watch while the node holds value. Path is the node's, and
	// arg is the Arg of the subscriber's want that led here. The same arguments must give the
	// same wants, and those must never lead back to the node.
	Then func(path, arg string, value V) []Want[V]
}

// keyIn returns the key that the rule watches, when it applies to a directory's child.
func (r *Rule[V]) keyIn(dir, name string) key {
	if r.List {
		return listKey(core.Join(dir, name))
	}
	return key{dir: dir, name: name}
}

// A Want is a rule applied to a path, which is relative to the cache's root.
type Want[V any] struct {
	Path string
	Rule *Rule[V]
	// Arg, in a subscriber's want, is passed to each Then below it.
	Arg string
}

func (w Want[V]) key() key { return w.Rule.keyIn(core.Split(w.Path)) }

func (w Want[V]) id() string { return w.Rule.Name + " " + w.Arg + " " + w.Path }

// A Policy is all that a cache knows about its nodes.
type Policy[V any] struct {
	// Root is the absolute path that all others are relative to.
	Root string
	// Decode makes a node's value. Previous is the node's last one, or the zero value, and
	// must not be changed. It is called concurrently. Once ctx has ended, its result is dropped.
	Decode func(ctx context.Context, path string, data []byte, stat zkconn.Stat, previous V) (V, error)
	// Abridge returns the part of a value that is kept where only Abridged rules want the node.
	// It is given the cache's own copy of the node's name, which the value may share.
	Abridge func(value V, name string) V
	// Memo may have the data of a node that is read once, though not its stat.
	Memo *core.Memo
	// Order tells which nodes must be seen to change in order. A leading node is
	// never shown older than any other. Nodes with the same group, unless it is
	// "", are never shown older than one another.
	Order func(path string) (group string, leading bool)
	// Publish is given each new tree, before subscribers are told of it.
	Publish func(*Tree[V])
	// Recheck is how long one background comparison of all nodes takes.
	Recheck time.Duration
	Log     *zap.Logger
}
