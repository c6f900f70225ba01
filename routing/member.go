package routing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A Member is one cluster's place in a router of routers: the name that it goes
// by, and how [Scatter] is to treat it. See [View.As].
type Member struct {
	// Name replaces the cluster's Helix name, if set.
	Name string
	// Timeout is the cluster's own deadline in Scatter, if set.
	Timeout time.Duration
	// Required makes Scatter fail if neither this cluster nor a copy answers.
	Required bool
	// RewriteHost returns the host by which a server is reached from here. It is
	// called whenever a target is read.
	RewriteHost func(Server) string
	// Pin is called when Scatter starts, and release when it returns.
	Pin func() (release func())
	// Failover plans the same request on a copy of this cluster. Scatter calls
	// it if the cluster's answer is short, and keeps the better answer of the
	// two, never parts of both. The copy may have a Failover of its own.
	Failover func(ctx context.Context) (*Plan, error)

	hooks *hooks
}

// address writes a server as this member's plans show it.
func (m *Member) address(into *Server, server *server) {
	*into = server.Server
	into.Cluster = m.Name
	if m.RewriteHost != nil {
		into.Host = m.RewriteHost(*into)
	}
}

// Sibling returns a new router of another cluster, with this one's options but
// for [WithAssignedTables]. Its plans, errors and hooks call that cluster name.
func (r *ClusterRouter) Sibling(name string, s *spectator.Spectator) (*ClusterRouter, error) {
	sibling, err := New(s, func(own *settings) {
		*own = *r.settings
		own.assignedOnly = false
		own.gate = append(slices.Clip(own.gate), capability.WithAlias(name))
	})
	if err != nil {
		return nil, err
	}
	sibling.name = name
	sibling.secondary = true
	sibling.hooks = r.hooks
	sibling.member = &Member{Name: name, hooks: r.hooks}
	return sibling, nil
}

// As returns the view as a member of a router of routers.
func (v View) As(member Member) View {
	member.Name = cmp.Or(member.Name, v.router.name)
	member.hooks = v.router.hooks
	v.member = &member
	return v
}

// Define returns the view with a logical table that is stored elsewhere. Its
// members are looked up in this cluster.
func (v View) Define(logical pinot.LogicalTable) View {
	logical.Tables = slices.Sorted(slices.Values(logical.Tables))
	v.defined = append(slices.Clip(v.defined), &logicalTable{LogicalTable: logical})
	return v
}
