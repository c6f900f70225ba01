package pinot

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
)

// A LineageState says how far a replacement of segments has come.
type LineageState string

// The states of a replacement.
const (
	LineageInProgress LineageState = "IN_PROGRESS"
	LineageCompleted  LineageState = "COMPLETED"
	LineageReverted   LineageState = "REVERTED"
)

func (s LineageState) known() bool {
	return s == LineageInProgress || s == LineageCompleted || s == LineageReverted
}

// A LineageEntry replaces some segments by others, all at once.
type LineageEntry struct {
	From, To []string
	State    LineageState
	// Time is when State was set, in milliseconds since the epoch.
	Time int64
}

// A Lineage is a table's replacements of segments, by id.
type Lineage map[string]LineageEntry

// lineageItems is how many items of an entry's list we know: From, To, State and Time.
const lineageItems = 4

func splitNames(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// ParseLineage reads a table's lineage.
func ParseLineage(r *helix.Record) (Lineage, error) {
	lineage := make(Lineage, len(r.Lists))
	for id, items := range r.Lists {
		if len(items) < lineageItems {
			return nil, badField(id, fmt.Errorf("has %d items, and a lineage entry needs %d", len(items), lineageItems))
		}
		state := LineageState(items[2])
		if !state.known() {
			return nil, badField(id, fmt.Errorf("unknown state %q", state))
		}
		ms, err := strconv.ParseInt(items[3], 10, 64)
		if err != nil {
			return nil, badField(id, err)
		}
		lineage[id] = LineageEntry{From: splitNames(items[0]), To: splitNames(items[1]), State: state, Time: ms}
	}
	return lineage, nil
}

// Hidden returns the segments that no query may see: those that were replaced,
// and the new ones of every replacement that is not complete.
func (l Lineage) Hidden() map[string]bool {
	hidden := map[string]bool{}
	for _, entry := range l {
		segments := entry.To
		if entry.State == LineageCompleted {
			segments = entry.From
		}
		for _, name := range segments {
			hidden[name] = true
		}
	}
	return hidden
}

// Apply writes the lineage into a record, and removes the entries that it lacks.
func (l Lineage) Apply(r *helix.Record) error {
	maps.DeleteFunc(r.Lists, func(id string, _ []string) bool {
		_, kept := l[id]
		return !kept
	})
	for id, entry := range l {
		if !entry.State.known() {
			return fmt.Errorf("%w: lineage entry %q has state %q", helix.ErrInvalid, id, entry.State)
		}
		for _, name := range slices.Concat(entry.From, entry.To) {
			if name == "" || strings.Contains(name, ",") {
				return fmt.Errorf("%w: lineage cannot list segment %q, since commas part the names",
					helix.ErrInvalid, name)
			}
		}
		items := []string{
			strings.Join(entry.From, ","),
			strings.Join(entry.To, ","),
			string(entry.State),
			strconv.FormatInt(entry.Time, 10),
		}
		if stored := r.Lists[id]; len(stored) > lineageItems {
			items = append(items, stored[lineageItems:]...)
		}
		r.Lists[id] = items
	}
	return nil
}
