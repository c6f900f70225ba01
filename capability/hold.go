package capability

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/spectator"
)

// A Hold caps a capability in one cluster, whatever its instances advertise.
// Package admin sets and releases holds.
type Hold struct {
	Name     string
	Revision int
	Reason   string
	Since    time.Time
}

// Holds returns the cluster's holds, sorted. If they cannot be read it returns
// why, and every revision is 0. One whose revision is malformed holds at 0.
func (r *Reading) Holds() ([]Hold, error) {
	if r.census == nil {
		return nil, r.unread
	}
	return slices.SortedFunc(maps.Values(r.holds.byName), func(a, b Hold) int { return cmp.Compare(a.Name, b.Name) }), r.holds.err
}

type holds struct {
	byName map[string]Hold
	err    error
}

func readHolds(snap, before *spectator.Snapshot, known holds) holds {
	own := snap.Properties(layout.Own)
	if before != nil && !slices.Contains(slices.Collect(own.Changes(before.Properties(layout.Own))), layout.HoldsName) {
		return known
	}
	r, err := own.Get(layout.HoldsName)
	if err = cmp.Or(own.Doubt(layout.HoldsName), err); errors.Is(err, helix.ErrNotFound) {
		return holds{}
	} else if err != nil {
		return holds{err: err}
	}
	return parseHolds(r)
}

func parseHolds(r *helix.Record) holds {
	if err := layout.CheckHolds(r); err != nil {
		return holds{err: err}
	}
	h := holds{byName: map[string]Hold{}}
	for name, fields := range r.Maps {
		hold := Hold{Name: name, Reason: fields[layout.HoldReason]}
		hold.Revision, _ = parseRevision(fields[layout.HoldRevision])
		if millis, err := strconv.ParseInt(fields[layout.HoldSince], 10, 64); err == nil {
			hold.Since = time.UnixMilli(millis)
		}
		h.byName[name] = hold
	}
	return h
}

func (h holds) limit(name string) int {
	if h.err != nil {
		return 0
	}
	if hold, ok := h.byName[name]; ok {
		return hold.Revision
	}
	return math.MaxInt
}

func (h holds) explain(name string) string {
	if h.err != nil {
		return h.err.Error()
	}
	hold := h.byName[name]
	if hold.Reason == "" {
		return fmt.Sprintf("at %d", hold.Revision)
	}
	return fmt.Sprintf("at %d, %s", hold.Revision, hold.Reason)
}
