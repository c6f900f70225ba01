//go:build interop

package java

import (
	"context"
	"testing"
)

var pinotProject = project{folder: "pinot", property: "pinot.version", version: "1.5.1"}

// A PinotBroker is Pinot's own BrokerRoutingManager on one cluster, built from
// the Maven project in interop/pinot. It reads ZooKeeper only when told to, until
// [PinotBroker.Follow].
type PinotBroker struct{ peer *Peer }

// A PinotFilter is a function of Pinot's filter tree, such as AND or EQUALS. It
// has either children, or a column and values.
type PinotFilter struct {
	Op       string        `json:"op"`
	Column   string        `json:"column"`
	Values   []string      `json:"values"`
	Children []PinotFilter `json:"children"`
}

// A PinotRoute is Pinot's routing table for one request.
type PinotRoute struct {
	// Required and Optional give each segment's server.
	Required, Optional map[string]string
	Unavailable        []string
	Pruned             int
}

// NewPinotBroker starts a broker's routing for the length of a test.
func NewPinotBroker(tb testing.TB, zkAddr, cluster string) PinotBroker {
	tb.Helper()
	return PinotBroker{startFor(tb, func(ctx context.Context) (*Peer, error) {
		b, err := StartPinotBroker(ctx, zkAddr, cluster)
		return b.peer, err
	})}
}

// StartPinotBroker starts a broker's routing, which runs until it is closed.
func StartPinotBroker(ctx context.Context, zkAddr, cluster string, opts ...Option) (PinotBroker, error) {
	// Pinot reads and writes TIMESTAMP values in the JVM's zone.
	o := newOptions(append([]Option{WithProperty("user.timezone", "UTC")}, opts...))
	o.project = pinotProject
	peer, err := startPeer(ctx, o, "PinotRoutingMain", zkAddr, cluster)
	return PinotBroker{peer}, err
}

// PID is the process id.
func (b PinotBroker) PID() int { return b.peer.PID() }

// Close kills the broker. It is safe to repeat.
func (b PinotBroker) Close() error { return b.peer.Close() }

// Follow has the broker watch ZooKeeper from now on, as a whole one does.
func (b PinotBroker) Follow(ctx context.Context) error { return b.peer.do(ctx, "follow", nil) }

// Refresh tells the broker that instance configs and external views have changed.
func (b PinotBroker) Refresh(ctx context.Context) error { return b.peer.do(ctx, "refresh", nil) }

// Build starts routing a typed table.
func (b PinotBroker) Build(ctx context.Context, table string) error {
	return b.peer.do(ctx, "build", args{"table": table})
}

// Validate runs the checks of Pinot's controller on a table's schema, and on a logical table.
func (b PinotBroker) Validate(ctx context.Context, table string) error {
	return b.peer.do(ctx, "validate", args{"table": table})
}

// Boundary returns an offline table's time boundary in its column's format, or
// "" if it has none.
func (b PinotBroker) Boundary(ctx context.Context, table string) (string, error) {
	return ask[string](ctx, b.peer, "boundary", args{"table": table})
}

// Routes routes a typed table once for each request id below ids. The zero
// filter is none.
func (b PinotBroker) Routes(ctx context.Context, table string, filter PinotFilter, ids int) ([]PinotRoute, error) {
	return ask[[]PinotRoute](ctx, b.peer, "routes", args{"table": table, "filter": filter, "ids": ids})
}

// Count routes a typed table once, and counts the segments that its servers must answer for.
func (b PinotBroker) Count(ctx context.Context, table string, filter PinotFilter) (int, error) {
	return ask[int](ctx, b.peer, "count", args{"table": table, "filter": filter})
}
