//go:build interop

package java

import "context"

// A Source is what a routing table is built from.
type Source struct {
	property string
	types    []string
}

// Three of the sources; CustomizedViews gives the fourth.
var (
	ExternalViews = Source{property: "EXTERNALVIEW"}
	CurrentStates = Source{property: "CURRENTSTATES"}
	// TargetExternalViews needs a controller to have written one already, under
	// the cluster field TARGET_EXTERNALVIEW_ENABLED.
	TargetExternalViews = Source{property: "TARGETEXTERNALVIEW"}
)

// CustomizedViews is the source for one customized state type.
func CustomizedViews(stateType string) Source {
	return Source{property: "CUSTOMIZEDVIEW", types: []string{stateType}}
}

// A Spectator is a Java RoutingTableProvider.
type Spectator struct{ Member }

// StartSpectator starts a spectator. Its table fills in the background.
func (c Cluster) StartSpectator(ctx context.Context, source Source, opts ...MemberOption) (Spectator, error) {
	a := args{"source": source.property, "types": source.types}
	m, err := c.startMember(ctx, "startSpectator", "spectator", a, opts)
	return Spectator{m}, err
}

// A Table maps resource, then partition, then state, to sorted instance ids. It has no empty entry.
type Table map[string]map[string]map[string][]string

// Table is the routing table as the spectator has it now.
func (s Spectator) Table(ctx context.Context) (Table, error) {
	return ask[Table](ctx, s.peer, "table", s.scoped(args{}))
}
