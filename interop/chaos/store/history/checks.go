package history

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Promise is one thing that the rig checks.
type Promise string

// The promises.
const (
	Durable      Promise = "no acknowledged write is lost"
	Linearizable Promise = "the history is linearizable"
	Available    Promise = "a rolling restart fails no write"
	NoCopying    Promise = "a rolling restart copies nothing"
	Converges    Promise = "the cluster converges"
	NoCrash      Promise = "no node crashes"
	// Observant is the rig's own: it saw enough for the other checks to mean something.
	Observant Promise = "the rig sees writes and copies"
)

// A Violation is one breach of a promise.
type Violation struct {
	Promise Promise
	Detail  string
}

func (v Violation) String() string { return fmt.Sprintf("%q: %s", v.Promise, v.Detail) }

func violation(p Promise, format string, args ...any) Violation {
	return Violation{Promise: p, Detail: fmt.Sprintf(format, args...)}
}

// Check returns every violation. The search for a linearization of each key is given
// up after a time, which is a violation too.
func (h *History) Check(searchLimit time.Duration) []Violation {
	var found []Violation
	var lastEpisodeEnd time.Duration
	for _, e := range h.Episodes {
		found = append(found, checkEpisode(e, h.Writes(e))...)
		lastEpisodeEnd = e.Until
	}
	byKey := h.byKey()
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		found = append(found, checkDurable(key, byKey[key], lastEpisodeEnd)...)
		found = append(found, checkLinearizable(key, byKey[key], searchLimit)...)
	}
	for _, crash := range h.Crashes {
		found = append(found, violation(NoCrash, "%s", crash))
	}
	if !slices.ContainsFunc(h.Ops, Op.Acknowledged) {
		found = append(found, violation(Observant, "no write was acknowledged"))
	}
	return found
}

// checkDurable finds a get that returned nothing after a put was acknowledged, or a
// value that had been overwritten. The key must also have been read at the end.
func checkDurable(key string, ops []Op, end time.Duration) []Violation {
	puts := map[string]Op{}
	var acknowledged []Op
	for _, op := range ops {
		if op.Put {
			puts[op.Value] = op
		}
		if op.Acknowledged() {
			acknowledged = append(acknowledged, op)
		}
	}
	readAtEnd := false
	for _, get := range ops {
		if get.Put || get.Err != "" {
			continue
		}
		readAtEnd = readAtEnd || get.Call >= end
		source, written := puts[get.Value]
		for _, put := range acknowledged {
			replacesIt := !written || source.Acknowledged() && source.Return < put.Call
			if replacesIt && put.Return < get.Call {
				return []Violation{violation(Durable, "%s was set to %q by %v, and read as %q at %v",
					key, put.Value, put.Return, get.Value, get.Call)}
			}
		}
	}
	if len(acknowledged) > 0 && !readAtEnd {
		return []Violation{violation(Durable, "%s could not be read back at the end", key)}
	}
	return nil
}

func checkEpisode(e Episode, writes []Op) []Violation {
	var found []Violation
	if e.Unsettled != "" {
		found = append(found, violation(Converges, "after %s: %s", e.Name, e.Unsettled))
	}
	if e.Kind == Wipe && len(e.Copies) == 0 {
		found = append(found, violation(Observant, "no copy was seen in %s", e.Name))
	}
	if e.Kind != RollingRestart {
		return found
	}
	if len(writes) == 0 {
		found = append(found, violation(Observant, "no write was tried in %s", e.Name))
	}
	for _, put := range writes {
		if put.Err != "" {
			found = append(found, violation(Available, "the put of %s at %v: %s", put.Key, put.Call, put.Err))
		}
	}
	for _, copied := range e.Copies {
		found = append(found, violation(NoCopying, "%s", copied))
	}
	for _, path := range e.NewLogs {
		found = append(found, violation(NoCopying, "%s is new", path))
	}
	return found
}
