package routing

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
	"github.com/strand/strand/spectator"
)

// A boundary is where a hybrid table's offline half ends.
type boundary struct {
	// at is the millisecond in which the value that the bounds hold begins.
	at                int64
	offline, realtime TimeBound
}

// boundary returns nil if the table has none.
func (b *tableBuilder) boundary() *boundary {
	d := b.definition
	if d.tableType != pinot.Offline || d.format == nil {
		return nil
	}
	at, err := strconv.ParseInt(b.idealState.Field(field.TimeBoundary), 10, 64)
	if err != nil || at <= 0 {
		at = b.latest.end - d.pushInterval().Milliseconds()
	}
	if at <= 0 {
		return nil
	}
	value := d.format.Literal(at)
	// If the value does not read back, at still parts the rows as the value does:
	// it lies at or after the value, and before the next.
	if rounded, err := d.format.Millis(value); err == nil {
		at = rounded
	}
	return &boundary{
		at:       at,
		offline:  TimeBound{Column: d.config.TimeColumn, Op: "<=", Value: value},
		realtime: TimeBound{Column: d.config.TimeColumn, Op: ">", Value: value},
	}
}

// A segmentEnd is where one segment's rows end, or 0 if they do not count toward the boundary.
type segmentEnd struct {
	name string
	end  int64
}

// updateLatest finds where the offline rows that can be queried end, given the online
// segments that have changed. It reads all only if the latest has gone, or ends earlier.
func (b *tableBuilder) updateLatest(snap *spectator.Snapshot, external *helix.View, fresh []prune.Segment) {
	metadata := snap.Segments(b.name)
	consider := func(name string, segment *pinot.Segment) {
		if segment.End > b.latest.end && !segment.Empty && !b.unloaded[name] {
			b.latest = segmentEnd{name: strings.Clone(name), end: segment.End}
		}
	}
	lookUp := func(name string) {
		if b.placement.IsOnline(name) {
			consider(name, metadataOf(metadata, name))
		}
	}

	loaded := b.forgetLoaded(external)
	old := b.latest
	b.latest = segmentEnd{}
	for _, name := range append(loaded, old.name) {
		lookUp(name)
	}
	for _, s := range fresh {
		consider(b.placement.Names[s.ID], s.Segment)
	}
	if b.latest.end >= old.end {
		return // No segment that is unchanged ends later than the old one did.
	}
	for _, id := range b.placement.Online {
		name := b.placement.Names[id]
		consider(name, metadataOf(metadata, name))
	}
}

// forgetLoaded lets the segments that a server has loaded count toward the boundary from
// now on, and returns them. It also forgets those that have been removed.
func (b *tableBuilder) forgetLoaded(external *helix.View) (loaded []string) {
	for name := range b.unloaded {
		if isOnlineAnywhere(external.Replicas(name)) {
			loaded = append(loaded, name)
			delete(b.unloaded, name)
		} else if b.idealState.View().Replicas(name).Len() == 0 {
			delete(b.unloaded, name)
		}
	}
	if len(b.unloaded) == 0 {
		b.unloaded = map[string]bool{} // An emptied map keeps its size.
	}
	return loaded
}

func isOnlineAnywhere(replicas helix.Replicas) bool {
	for _, state := range replicas.All() {
		if state == helix.Online {
			return true
		}
	}
	return false
}

// pushInterval is how much of the offline data's end may be incomplete.
func (d *definition) pushInterval() time.Duration {
	const day = 24 * time.Hour
	if strings.EqualFold(d.config.PushFrequency, "hourly") && d.format.Unit() != day {
		return time.Hour
	}
	return day
}

// cut returns the bound for one half, and the milliseconds in which that half's
// rows can pass it. A nil boundary cuts nothing.
func (b *boundary) cut(t *table) (*TimeBound, prune.Range) {
	if b == nil {
		return nil, prune.Always
	}
	bound := &b.offline
	if isRealtime(t) {
		bound = &b.realtime
	}
	within := prune.Always
	switch {
	case !t.pruner.PrunesTime(bound.Column):
	case isOffline(t):
		within.To = b.at
	case t.format.SharesMillisecond(bound.Value):
		within.From = b.at // The boundary's own millisecond holds later values too.
	default:
		within.From = b.at + 1
	}
	return bound, within
}

// halves returns the tables to query and, if they are of both types, the
// boundary between them. With no boundary Pinot queries realtime data alone.
func (r *resolved) halves() ([]*table, *boundary, error) {
	hybrid := slices.ContainsFunc(r.tables, isRealtime) && slices.ContainsFunc(r.tables, isOffline)
	if !hybrid {
		return r.tables, nil, nil
	}
	// The least boundary counts: of the tables that a logical table names for that,
	// or if none of those exists, of all offline tables.
	decides := isOffline
	if slices.ContainsFunc(r.tables, r.namedForBoundary) {
		decides = r.namedForBoundary
	}
	var least *boundary
	for _, t := range r.tables {
		switch {
		case !decides(t):
		case t.noFormat != nil:
			return nil, nil, t.noFormat
		case t.boundary == nil:
		case least == nil, t.boundary.at < least.at:
			least = t.boundary
		}
	}
	if least == nil {
		return where(r.tables, isRealtime), nil, nil
	}
	return r.tables, least, nil
}

func (r *resolved) namedForBoundary(t *table) bool {
	return r.logical != nil && isOffline(t) && slices.Contains(r.logical.BoundaryTables, t.name)
}
