package holders

import (
	"cmp"
	"fmt"
)

// Keys of one partition's map in a current state.
const (
	reachedKey  = "STRAND_REACHED"
	unlistedKey = "STRAND_UNLISTED"

	reachedFormat  = "1:%d:%d"
	unlistedFormat = "1"
)

// A Position says how far a copy has come. Of two copies, the one with the greater position
// has every acknowledged write of the other. The zero Position is unknown.
type Position struct {
	// Token is on the scale of fencing tokens. Writes orders the copies that have the same.
	Token, Writes int64
}

// Compare returns -1, 0 or 1 as p is behind other, level with it, or ahead.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Token, other.Token), cmp.Compare(p.Writes, other.Writes))
}

// Known reports whether the position says anything.
func (p Position) Known() bool { return p != Position{} }

// A Testimony is what an instance knows of a copy that a dump cannot. It reports that from
// its first session in a restored cluster until the replica's next transition.
type Testimony struct {
	Reached Position
	// Unlisted says that the restored cluster lacks the partition. It may have been added
	// after the dump, so its absence is no order to drop the copy.
	Unlisted bool
}

// TestimonyIn reads a partition's entry in a current state. A mark in an unknown format
// counts for nothing.
func TestimonyIn(entry map[string]string) Testimony {
	t := Testimony{Unlisted: entry[unlistedKey] == unlistedFormat}
	if text, has := entry[reachedKey]; has {
		if _, err := fmt.Sscanf(text, reachedFormat, &t.Reached.Token, &t.Reached.Writes); err != nil {
			t.Reached = Position{}
		}
	}
	return t
}

// AddTo writes the testimony into a partition's entry in a current state.
func (t Testimony) AddTo(entry map[string]string) {
	if t.Reached.Known() {
		entry[reachedKey] = fmt.Sprintf(reachedFormat, t.Reached.Token, t.Reached.Writes)
	}
	if t.Unlisted {
		entry[unlistedKey] = unlistedFormat
	}
}
