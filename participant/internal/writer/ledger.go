package writer

import (
	"math"
	"slices"
	"time"

	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/participant/internal/replica"
)

const (
	// ZooKeeper logs each version of a record whole, and the controller reads it whole. So a
	// record rests after it is written, by the size of its JSON: 20 ms for 5,000 partitions.
	// What a load costs then follows the time that it takes, however its transitions end.
	restPerByte = 20 * time.Nanosecond
	longestRest = time.Second

	// maxPerRound is how many of one resource's submissions a round of writing takes. So a
	// backlog of deletions holds up another resource for one transaction at most.
	maxPerRound = 1000
)

// A draft is what has been said of one record since the ledger last heard of it.
type draft struct {
	// entries is by partition, with nil for one to remove.
	entries map[string]map[string]string
	// header is that of the last entry that was set. It is used only if the record is new.
	header replica.Header
	// submitted is stored after the entries, or with them.
	submitted []*submission
	// hurried says that the record is to be written without finishing its rest.
	hurried bool
	// full says that it is known to be too large for all its partitions.
	full bool
}

// A ledger is the records that a session alone writes: its current states and warm-ups.
// It holds them whole, so any number of changes to one record cost one write and no read.
// It decides what is written when. It does no I/O, reads no clock, and is for one goroutine.
//
// Each [ledger.take] is followed by a [ledger.settle], with no [ledger.add] between.
type ledger struct {
	codec core.Codec
	// onError is told of an entry that is left out.
	onError func(error)
	// records is by path. One without partitions stays only while it is active.
	records map[string]*record
	// active is those of the records that have something to write.
	active map[string]*record
	// troubles says, by path, why a record cannot be stored in full.
	troubles map[string]error
}

// A round is what is to be written next, in this order.
type round struct {
	states      []recordChange
	submissions []*submission
	// attempted is the paths of the records that were due.
	attempted []string
}

// A recordChange is a change to a node of the record at a path.
type recordChange struct {
	znrecord.Change
	record string
}

// A rejection is what ZooKeeper has refused of one record's part of a round.
type rejection struct {
	cause  error
	unmade []znrecord.Change
}

func newLedger(codec core.Codec, onError func(error)) ledger {
	return ledger{
		codec:    codec,
		onError:  onError,
		records:  map[string]*record{},
		active:   map[string]*record{},
		troubles: map[string]error{},
	}
}

// add brings the record at path up to date with a draft.
func (l *ledger) add(path string, d *draft) {
	r := l.records[path]
	if r == nil {
		r = newRecord(l.codec, path)
		l.records[path] = r
	}
	l.active[path] = r
	r.waiting = append(r.waiting, d.submitted...)
	r.stirred = r.stirred || len(d.submitted) > 0
	r.hurried = r.hurried || d.hurried
	r.full = r.full || d.full

	// Removals go first, so that a resource which was dropped and added again gets its new header.
	for partition, entry := range d.entries {
		if entry == nil {
			_ = r.set(partition, nil) // A removal cannot fail.
		}
	}
	if r.encoder.Len() == 0 && d.header != nil {
		r.encoder.SetSimple(d.header)
		r.bucketSize = rules.BucketSize(rules.FieldsOf(d.header))
	}
	for partition, entry := range d.entries {
		if entry == nil {
			continue
		}
		if err := r.set(partition, entry); err != nil {
			l.onError(core.WriteError(path, err))
		}
	}
}

// take returns what is due. With everything, that is all that can be stored.
func (l *ledger) take(now time.Time, everything bool) round {
	most := maxPerRound
	if everything {
		most = math.MaxInt
	}
	var due round
	var hurried, others []*submission
	for path, r := range l.active {
		r.wake(now)
		rested := !now.Before(r.restUntil)
		if r.changed && (rested || r.hurried || everything) {
			due.attempted = append(due.attempted, path)
			for _, change := range r.attempt(now) {
				due.states = append(due.states, recordChange{Change: change, record: path})
			}
		}
		if r.hurried {
			hurried = append(hurried, r.takeSubmissions(most)...)
		} else {
			others = append(others, r.takeSubmissions(most)...)
		}
		r.hurried = false
	}
	due.submissions = slices.Concat(hurried, others)
	return due
}

// settle is told what has become of a round: all of it is done, but for the rejections, which
// are by the record's path. It reports whether the troubles have changed.
func (l *ledger) settle(due round, rejections map[string]*rejection, now time.Time) (news bool) {
	heldBack := map[string][]*submission{}
	for _, s := range due.submissions {
		if rejections[s.record] != nil {
			heldBack[s.record] = append(heldBack[s.record], s)
		}
	}
	for _, path := range due.attempted {
		r := l.records[path]
		if rejected := rejections[path]; rejected != nil {
			r.waiting = append(heldBack[path], r.waiting...)
			r.stirred = true
			r.fail(rejected.cause, rejected.unmade, now)
		} else if r.offered != nil {
			r.succeed(now)
		}

		news = news || r.trouble != nil || l.troubles[path] != nil
		delete(l.troubles, path)
		if r.trouble != nil {
			l.troubles[path] = r.describeTrouble()
		}
	}
	return news
}

// next returns when there is more to write though nothing is added, or zero. It forgets
// the records that have nothing left.
func (l *ledger) next(now time.Time) (next time.Time) {
	for path, r := range l.active {
		switch {
		case r.stirred:
			next = earlier(next, now)
		case r.changed:
			next = earlier(next, r.restUntil)
		case !r.retryAt.IsZero():
			next = earlier(next, r.retryAt)
		case len(r.stored) == 0 && len(r.unstored) == 0 && !r.keptEmpty:
			delete(l.active, path)
			delete(l.records, path)
		default:
			delete(l.active, path)
		}
	}
	return next
}

// earlier takes a zero a for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
