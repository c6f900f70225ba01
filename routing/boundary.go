package routing

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing/internal/prune"
)

// A boundary is where a hybrid table's offline half ends.
type boundary struct {
	at                int64 // The first instant of the value that the bounds hold.
	offline, realtime TimeBound
}

// boundary returns nil if the table has none.
func (b *tableBuilder) boundary(external *helix.View) *boundary {
	maps.DeleteFunc(b.unloaded, func(name string, _ bool) bool {
		for _, state := range external.Replicas(name).All() {
			if state == helix.Online {
				return true
			}
		}
		return b.idealState.View().Replicas(name).Len() == 0
	})
	d := b.definition
	if d.tableType != pinot.Offline || d.format == nil {
		return nil
	}
	at, err := strconv.ParseInt(b.idealState.Field("HYBRID_TABLE_TIME_BOUNDARY"), 10, 64)
	if err != nil || at <= 0 {
		at = b.latestEnd() - d.pushInterval().Milliseconds()
	}
	if at <= 0 {
		return nil
	}
	value := d.format.Literal(at)
	if rounded, err := d.format.Millis(value); err == nil {
		at = rounded
	}
	return &boundary{at, TimeBound{d.config.TimeColumn, "<=", value}, TimeBound{d.config.TimeColumn, ">", value}}
}

func (b *tableBuilder) latestEnd() (latest int64) {
	for _, id := range b.ideal.Online {
		if segment := b.segments[id]; segment.End > latest && !segment.Empty && !b.unloaded[b.ideal.Names[id]] {
			latest = segment.End
		}
	}
	return latest
}

// pushInterval is how much of the offline data's end may be incomplete.
func (d *definition) pushInterval() time.Duration {
	const day = 24 * time.Hour
	if strings.EqualFold(d.config.PushFrequency, "hourly") && d.format.Unit() != day {
		return time.Hour
	}
	return day
}

// cut returns the bound for one half, and the times that its pruner may keep.
func (b *boundary) cut(t *table) (*TimeBound, prune.Range) {
	if b == nil {
		return nil, prune.Always
	}
	bound, within := &b.offline, prune.Range{From: prune.Always.From, To: b.at}
	if t.tableType == pinot.Realtime {
		bound, within = &b.realtime, prune.Range{From: b.at + 1, To: prune.Always.To}
	}
	if !t.pruner.PrunesTime(bound.Column) {
		return bound, prune.Always
	}
	if t.tableType == pinot.Realtime && t.format.Unit() < time.Millisecond {
		within.From = b.at // The boundary's own millisecond holds later values too.
	}
	return bound, within
}

// halves returns the tables to query and, if they are of both types, the
// boundary between them. With no boundary Pinot queries realtime data alone.
func (r *resolved) halves() ([]*table, *boundary, error) {
	if !slices.ContainsFunc(r.tables, isRealtime) || !slices.ContainsFunc(r.tables, isOffline) {
		return r.tables, nil, nil
	}
	deciding := isOffline
	if r.logical != nil {
		included := func(t *table) bool { return isOffline(t) && slices.Contains(r.logical.BoundaryTables, t.name) }
		if slices.ContainsFunc(r.tables, included) {
			deciding = included
		}
	}
	var least *boundary
	for _, t := range r.tables {
		switch {
		case !deciding(t):
		case t.noFormat != nil:
			return nil, nil, t.noFormat
		case t.boundary != nil && (least == nil || t.boundary.at < least.at):
			least = t.boundary
		}
	}
	if least == nil {
		return where(r.tables, isRealtime), nil, nil
	}
	return r.tables, least, nil
}
