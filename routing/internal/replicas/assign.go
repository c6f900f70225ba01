package replicas

// A Mask has one byte for each server of a table. The empty mask allows all.
type Mask string

// What a mask says of a server.
const (
	Allowed byte = iota
	Avoided      // Used only for a segment with no allowed candidate.
	Barred
)

// At returns what the mask says of a server.
func (m Mask) At(server int32) byte {
	if m == "" {
		return Allowed
	}
	return m[server]
}

// best appends the allowed candidates to an empty buffer, or failing that the avoided.
func (m Mask) best(candidates, buffer []Candidate) []Candidate {
	for level := Allowed; level < Barred && len(buffer) == 0; level++ {
		for _, c := range candidates {
			if m[c.Server()] == level {
				buffer = append(buffer, c)
			}
		}
	}
	return buffer
}

// A Choice says how to choose among a segment's candidates. With just a seed,
// every segment takes the same position, which makes a replica group.
type Choice struct {
	Seed uint32
	// Rotate moves to the next position with each segment.
	Rotate bool
	// Spread cycles through so many positions.
	Spread int
	Mask   Mask
	// LoadedOnly passes over optional candidates.
	LoadedOnly bool
}

// position returns which of n candidates a segment takes. Turn counts the earlier
// segments that had any.
func (c *Choice) position(turn, n uint32) int {
	var offset uint32
	switch {
	case c.Rotate:
		offset = turn
	case c.Spread > 1:
		offset = turn % min(uint32(c.Spread), n)
	}
	return int((c.Seed + offset) % n)
}

// A Pick overrules the position that a [Choice] gives.
type Pick func(id int32, candidates []Candidate, position int) int

// An Assignment is the segments of one query, shared out. Each is required in a
// share, or else is in exactly one of Loading, Unavailable and Barred.
type Assignment struct {
	// Shares are sorted by server. Each has a required segment: as in Pinot, a
	// server that would have only optional ones is not asked.
	Shares []Share
	// Loading has the new segments that are optional in a share, or in none.
	Loading []int32
	// Unavailable has the old segments that have no candidate.
	Unavailable []int32
	// Barred has the old segments whose candidates are all barred.
	Barred []int32
	// Considered counts the segments that there were to share out.
	Considered int
	// IDs has the segments of all shares.
	IDs []int32
}

// A Share is one server's segments. The required ones lie in the assignment's
// IDs from Required to Optional, and the optional from there to End, each sorted.
type Share struct{ Server, Required, Optional, End int32 }

// none is what a segment with no usable candidate is given.
const none Candidate = -1

// Assign shares out sorted segments. Pick may be nil.
func (t *Table) Assign(ids []int32, choice Choice, pick Pick) *Assignment {
	chosen := make([]Candidate, len(ids))
	var buffer []Candidate
	var turn uint32
	for i, id := range ids {
		candidates := t.Candidates(id)
		if choice.LoadedOnly {
			candidates = loadedAmong(candidates)
		}
		if choice.Mask != "" {
			buffer = choice.Mask.best(candidates, buffer[:0])
			candidates = buffer
		}
		if len(candidates) == 0 {
			chosen[i] = none
			continue
		}
		position := choice.position(turn, uint32(len(candidates)))
		turn++
		if pick != nil {
			position = pick(id, candidates, position)
		}
		chosen[i] = candidates[position]
	}
	if len(t.New) > 0 {
		t.moveOffUnasked(ids, chosen, choice.Mask)
	}
	return t.collect(ids, chosen)
}

// Unshared sorts out segments without choosing servers for them. The assignment has no
// shares, and its IDs are the old segments that have a candidate.
func (t *Table) Unshared(ids []int32) *Assignment {
	a := &Assignment{Considered: len(ids)}
	for _, id := range ids {
		if t.IsNew(id) || len(t.Candidates(id)) == 0 {
			a.noteNotRequired(t, id)
		} else {
			a.IDs = append(a.IDs, id)
		}
	}
	return a
}

// loadedAmong returns, in a new slice, the candidates that are not optional.
func loadedAmong(candidates []Candidate) []Candidate {
	var loaded []Candidate
	for _, c := range candidates {
		if !c.Optional() {
			loaded = append(loaded, c)
		}
	}
	return loaded
}

// collect makes the assignment in which each segment goes to its chosen candidate.
//
// It is a counting sort by candidate. That orders the segments by server, and a
// server's required ones before its optional ones, so all shares lie in one array.
func (t *Table) collect(ids []int32, chosen []Candidate) *Assignment {
	a := &Assignment{Considered: len(ids)}
	counts := make([]int32, 2*len(t.Instances))
	for i, c := range chosen {
		if c != none {
			counts[c]++
		}
		if c == none || c.Optional() {
			a.noteNotRequired(t, ids[i])
		}
	}

	// Each count now gives way to where that candidate's next segment goes.
	next := counts
	a.Shares = make([]Share, 0, min(len(ids), len(t.Serving)))
	var end int32
	for server := range int32(len(t.Instances)) {
		required, optional := candidate(server, false), candidate(server, true)
		share := Share{Server: server, Required: end}
		share.Optional = share.Required + counts[required]
		share.End = share.Optional + counts[optional]
		if counts[required] > 0 {
			a.Shares = append(a.Shares, share)
		}
		next[required] = share.Required
		next[optional] = share.Optional
		end = share.End
	}

	a.IDs = make([]int32, end)
	for i, c := range chosen {
		if c != none {
			a.IDs[next[c]] = ids[i]
			next[c]++
		}
	}
	return a
}

// noteNotRequired lists a segment that no server has to answer for.
func (a *Assignment) noteNotRequired(t *Table, id int32) {
	switch {
	case t.IsNew(id):
		a.Loading = append(a.Loading, id)
	case len(t.Candidates(id)) == 0:
		a.Unavailable = append(a.Unavailable, id)
	default:
		a.Barred = append(a.Barred, id)
	}
}
