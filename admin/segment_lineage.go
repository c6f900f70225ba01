package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

// SetLineage sets one entry of a typed table's lineage, stamped with the present
// time if it has none. To replace segments at one stroke, set an entry that is
// in progress, add the new segments, wait for them, and set it as completed.
//
// An entry that would hide rows with nothing in their place, or show them twice, is a
// [helix.ErrInvalid]. One such is to complete a replacement before its new segments exist.
func (a *Admin) SetLineage(ctx context.Context, table, id string, entry pinot.LineageEntry) error {
	entry.Time = cmp.Or(entry.Time, time.Now().UnixMilli())
	return a.change(ctx, named("set lineage of", table), func(t *txn) error {
		entry, err := entry.Normalize()
		if err != nil {
			return err
		}
		if _, err := t.readTable(table); err != nil {
			return err
		}
		ideal, err := t.readIdealState(table)
		if err != nil {
			return err
		}
		t.guardUnchanged(ideal.head)
		return t.upsert(property(pinot.LineagePath(table)), func(r *helix.Record) error {
			lineage, err := pinot.ParseLineage(r)
			if err != nil {
				return err
			}
			err = cmp.Or(checkSides(lineage[id], entry, ideal.merged), checkOverlap(lineage, id, entry))
			if err != nil {
				return err
			}
			lineage[id] = entry
			return lineage.Apply(r)
		})
	})
}

// checkSides holds a change of an entry to the table's segments. Before is zero for a new entry.
func checkSides(before, after pinot.LineageEntry, ideal *helix.Record) error {
	wasCompleted := before.State == pinot.LineageCompleted
	isCompleted := after.State == pinot.LineageCompleted
	addedFrom, addedTo := without(after.From, before.From), without(after.To, before.To)

	needed := addedFrom
	switch {
	case isCompleted && wasCompleted:
		needed = slices.Concat(addedFrom, addedTo)
	case isCompleted:
		needed = slices.Concat(addedFrom, after.To)
	case wasCompleted: // The old segments are to be served again.
		needed = after.From
	}
	for _, segment := range needed {
		if !hasPartition(ideal, segment) {
			return fmt.Errorf("%w: the table has no segment %q", helix.ErrInvalid, segment)
		}
	}
	return nil
}

// checkOverlap refuses an entry that would have two sets of segments stand for the same rows.
func checkOverlap(lineage pinot.Lineage, id string, entry pinot.LineageEntry) error {
	for _, otherID := range sortedKeys(lineage) {
		other := lineage[otherID]
		if otherID == id || other.State == pinot.LineageReverted {
			continue
		}
		var shared []string
		if entry.State != pinot.LineageReverted {
			shared = among(entry.From, other.From)
		}
		if entry.State != pinot.LineageCompleted { // Its old segments are served, and so would be the other's new ones.
			shared = append(shared, among(entry.To, other.From)...)
		}
		if len(shared) > 0 {
			return fmt.Errorf("%w: entry %q replaces segment %q already", helix.ErrInvalid, otherID, shared[0])
		}
	}
	return nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func among(names, others []string) []string { return without(names, without(names, others)) }
