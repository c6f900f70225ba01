package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/spectator"
)

// A Hold has the fields of capability.Hold.
type Hold struct {
	Name     string
	Revision int
	Reason   string
	Since    time.Time
}

// Holds returns the cluster's holds, sorted, or why they cannot be read.
func (r *Reading) Holds() ([]Hold, error) {
	if r.census == nil {
		return nil, r.unread
	}
	byName := func(a, b Hold) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(r.holds.byName), byName), r.holds.err
}

// holds is the record of holds. If it cannot be read, every capability is held at 0.
type holds struct {
	byName map[string]Hold
	err    error
}

func holdsChanged(snap, before *spectator.Snapshot) bool {
	changes := snap.Properties(layout.Own).Changes(before.Properties(layout.Own))
	return slices.Contains(slices.Collect(changes), layout.HoldsName)
}

func readHolds(snap *spectator.Snapshot) holds {
	own := snap.Properties(layout.Own)
	if err := own.Doubt(layout.HoldsName); err != nil {
		return holds{err: err}
	}
	record, err := own.Get(layout.HoldsName)
	if errors.Is(err, helix.ErrNotFound) {
		return holds{}
	}
	if err != nil {
		return holds{err: err}
	}
	return parseHolds(record)
}

// ParseHolds returns the holds of a stored record, by capability.
func ParseHolds(record *helix.Record) (map[string]Hold, error) {
	h := parseHolds(record)
	return h.byName, h.err
}

func parseHolds(record *helix.Record) holds {
	if err := layout.CheckHolds(record); err != nil {
		return holds{err: err}
	}
	h := holds{byName: map[string]Hold{}}
	for name, fields := range record.Maps {
		hold := Hold{Name: name, Reason: fields[layout.HoldReason]}
		hold.Revision, _ = parseRevision(fields[layout.HoldRevision]) // A malformed one holds at 0.
		if millis, err := strconv.ParseInt(fields[layout.HoldSince], 10, 64); err == nil {
			hold.Since = time.UnixMilli(millis)
		}
		h.byName[name] = hold
	}
	return h
}

// limit returns the highest revision of a capability that the holds allow.
func (h holds) limit(name string) int {
	if h.err != nil {
		return 0
	}
	if hold, ok := h.byName[name]; ok {
		return hold.Revision
	}
	return rules.MaxRevision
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
