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

// best appends the allowed candidates to buffer, or failing that the avoided.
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

// A Pick overrules the position that a [Choice] gives.
type Pick func(id int32, candidates []Candidate, position int) int

// An Assignment is the segments of one query, shared out.
type Assignment struct {
	// Shares are sorted by server. Each has a required segment.
	Shares []Share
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

const none Candidate = -1

// Assign shares out sorted segments. Pick may be nil.
func (t *Table) Assign(ids []int32, choice Choice, pick Pick) *Assignment {
	chosen := make([]Candidate, len(ids))
	var buffer []Candidate
	var turn uint32
	for i, id := range ids {
		candidates := t.Candidates(id)
		if choice.Mask != "" {
			buffer = choice.Mask.best(loadedIf(choice.LoadedOnly, candidates), buffer[:0])
			candidates = buffer
		} else {
			candidates = loadedIf(choice.LoadedOnly, candidates)
		}
		n := uint32(len(candidates))
		if n == 0 {
			chosen[i] = none
			continue
		}
		offset := turn
		if !choice.Rotate {
			offset = 0
			if choice.Spread > 1 {
				offset = turn % uint32(min(choice.Spread, int(n)))
			}
		}
		turn++
		position := int((choice.Seed + offset) % n)
		if pick != nil {
			position = pick(id, candidates, position)
		}
		chosen[i] = candidates[position]
	}
	return t.collect(ids, chosen)
}

func loadedIf(only bool, candidates []Candidate) []Candidate {
	if !only {
		return candidates
	}
	var loaded []Candidate
	for _, c := range candidates {
		if !c.Optional() {
			loaded = append(loaded, c)
		}
	}
	return loaded
}

// collect sorts the segments by their chosen candidates, by counting, so that
// all shares lie in one array.
func (t *Table) collect(ids []int32, chosen []Candidate) *Assignment {
	a := &Assignment{Considered: len(ids)}
	next := make([]int32, 2*len(t.Instances))
	for i, c := range chosen {
		switch {
		case c != none:
			next[c]++
		case t.IsNew(ids[i]):
		case len(t.Candidates(ids[i])) == 0:
			a.Unavailable = append(a.Unavailable, ids[i])
		default:
			a.Barred = append(a.Barred, ids[i])
		}
	}

	a.Shares = make([]Share, 0, min(len(ids), len(t.Serving)))
	var end int32
	for c := 0; c < len(next); c += 2 {
		share := Share{Server: int32(c / 2), Required: end, Optional: end + next[c], End: end + next[c] + next[c+1]}
		if next[c] > 0 {
			a.Shares = append(a.Shares, share)
		}
		next[c], next[c+1], end = share.Required, share.Optional, share.End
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
