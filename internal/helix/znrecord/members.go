package znrecord

import (
	"iter"
	"slices"
	"strings"

	"github.com/strand/strand/internal/core"
)

// A member is one map field or list field, encoded.
type member struct {
	name string
	// json is a comma, the name and the value.
	json string
}

// members is the map fields, or the list fields, of one node. The zero value is empty.
type members struct {
	// runs are in the order of their members' names, and none is empty.
	runs []*run
	// count is that of the members of all runs, and size that of their JSON.
	count, size int
}

// A run is some members that are next to each other, and are deflated together.
type run struct {
	members []member // Sorted by name.
	size    int      // Of their JSON.
	// leading is whether it was the first run when it was last written, and so had no comma in front.
	leading bool
	// deflated is nil if the run has changed since it was last deflated.
	deflated *core.Deflated
}

// set adds or replaces a member, and reports whether that is a change. It cuts a run
// that outgrows pieceSize.
func (m *members) set(name string, json []byte, pieceSize int) bool {
	if len(m.runs) == 0 {
		m.runs = []*run{{}}
	}
	at, i, found := m.find(name)
	r := m.runs[at]
	if !found {
		r.members = slices.Insert(r.members, i, member{name: strings.Clone(name)})
		m.count++
	}
	old := r.members[i].json
	if old == string(json) {
		return false
	}
	r.members[i].json = string(json)
	m.resize(r, len(json)-len(old))
	if r.size > pieceSize && len(r.members) > 1 {
		m.runs = slices.Insert(m.runs, at+1, r.cutInHalf())
	}
	return true
}

// remove deletes a member, and reports whether there was one.
func (m *members) remove(name string) bool {
	if len(m.runs) == 0 {
		return false
	}
	at, i, found := m.find(name)
	if !found {
		return false
	}
	r := m.runs[at]
	m.resize(r, -len(r.members[i].json))
	r.members = slices.Delete(r.members, i, i+1)
	m.count--
	if len(r.members) == 0 {
		m.runs = slices.Delete(m.runs, at, at+1)
	}
	return true
}

// find returns the run that a name belongs in, and its place there. There must be a run.
func (m *members) find(name string) (at, i int, found bool) {
	// The last run takes whatever lies beyond the others.
	at, _ = slices.BinarySearchFunc(m.runs[:len(m.runs)-1], name, func(r *run, name string) int {
		return compareName(r.members[len(r.members)-1], name)
	})
	i, found = slices.BinarySearchFunc(m.runs[at].members, name, compareName)
	return at, i, found
}

func compareName(m member, name string) int { return strings.Compare(m.name, name) }

func (m *members) resize(r *run, by int) {
	m.size += by
	r.size += by
	r.deflated = nil
}

func (m *members) all() iter.Seq[member] {
	return func(yield func(member) bool) {
		for _, r := range m.runs {
			for _, member := range r.members {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// appendPieces appends the JSON of the members.
func (m *members) appendPieces(pieces []core.Piece, pieceSize int) []core.Piece {
	m.joinShortRuns(pieceSize)
	for i, r := range m.runs {
		if leading := i == 0; r.leading != leading {
			r.leading = leading
			r.deflated = nil
		}
		pieces = append(pieces, r)
	}
	return pieces
}

// joinShortRuns keeps deletions from leaving many short runs, which would deflate badly.
// A run that it makes is far from being cut in half again.
func (m *members) joinShortRuns(pieceSize int) {
	for i := len(m.runs) - 1; i > 0; i-- {
		r, next := m.runs[i-1], m.runs[i]
		if r.size+next.size > pieceSize*3/4 {
			continue
		}
		r.members = append(r.members, next.members...)
		r.size += next.size
		r.deflated = nil
		m.runs = slices.Delete(m.runs, i, i+1)
	}
}

// cutInHalf moves the later members to a new run.
func (r *run) cutInHalf() *run {
	half := len(r.members) / 2
	later := &run{members: slices.Clone(r.members[half:])}
	for _, member := range later.members {
		later.size += len(member.json)
	}
	r.members = slices.Clone(r.members[:half])
	r.size -= later.size
	return later
}

// Size implements [core.Piece].
func (r *run) Size() int {
	if r.leading {
		return r.size - len(",")
	}
	return r.size
}

// AppendTo implements [core.Piece].
func (r *run) AppendTo(json []byte) []byte {
	for i, member := range r.members {
		if i == 0 && r.leading {
			member.json = member.json[len(","):]
		}
		json = append(json, member.json...)
	}
	return json
}

// Deflated implements [core.Piece].
func (r *run) Deflated() core.Deflated {
	if r.deflated == nil {
		r.deflated = new(core.Deflate(r.AppendTo(make([]byte, 0, r.size))))
	}
	return *r.deflated
}
