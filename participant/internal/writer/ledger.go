package writer

import (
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
}

// A ledger is the records that a session alone writes: its current states and warm-ups.
// It holds them whole, so any number of changes to one record cost one write and no read.
// It decides what is written when. It does no I/O, reads no clock, and is for one goroutine.
type ledger struct {
	codec core.Codec
	// onError is told of an entry that is left out, or a record that cannot be stored.
	onError func(error)
	// records is by path. One without partitions stays only while it is active.
	records map[string]*record
	// active is those of the records that have something to write.
	active map[string]*record
}

// A record is one resource's current state or warm-ups, and the submissions that follow it.
type record struct {
	encoder    *znrecord.Encoder
	bucketSize int

	// changed is whether it has been edited since it was last encoded, and refused is
	// whether it could not be stored then.
	changed, refused bool
	hurried          bool
	restUntil        time.Time

	// waiting follows entries that have yet to be taken, and ready those that have been.
	waiting, ready []*submission
}

// A round is what is to be written next, in this order.
type round struct {
	states      []znrecord.Change
	submissions []*submission
	// next is when there is more to write though nothing is added, or zero.
	next time.Time
}

func newLedger(codec core.Codec, onError func(error)) ledger {
	return ledger{codec: codec, onError: onError, records: map[string]*record{}, active: map[string]*record{}}
}

// add brings the record at path up to date with a draft.
func (l *ledger) add(path string, d *draft) {
	r := l.records[path]
	if r == nil {
		_, resource := core.Split(path)
		r = &record{encoder: znrecord.NewStateEncoder(l.codec, path, resource)}
		l.records[path] = r
	}
	l.active[path] = r
	r.waiting = append(r.waiting, d.submitted...)
	r.hurried = r.hurried || d.hurried

	// Removals go first, so that a resource which was dropped and added again gets its new header.
	for partition, entry := range d.entries {
		if entry == nil && r.encoder.SetMap(partition, nil) {
			r.changed = true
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

// set fails if the record is in buckets, and the partition's name fits none.
func (r *record) set(partition string, entry map[string]string) error {
	if r.bucketSize > 0 {
		if _, err := znrecord.Bucket(partition, r.bucketSize); err != nil {
			return err
		}
	}
	r.encoder.SetMap(partition, entry)
	r.changed = true
	return nil
}

// take returns what is due, and counts it as stored. With everything, that is all that can be stored.
func (l *ledger) take(now time.Time, everything bool) round {
	var due round
	var hurried, others []*submission
	for path, r := range l.active {
		rested := !now.Before(r.restUntil)
		if r.changed && (rested || r.hurried || everything) {
			due.states = append(due.states, l.takeStates(r, now)...)
		}
		if r.hurried {
			hurried = append(hurried, r.takeSubmissions(everything)...)
		} else {
			others = append(others, r.takeSubmissions(everything)...)
		}
		r.hurried = false

		switch {
		case len(r.ready) > 0:
			due.next = earlier(due.next, now)
		case r.changed:
			due.next = earlier(due.next, r.restUntil)
		case r.encoder.Len() == 0:
			delete(l.active, path)
			delete(l.records, path)
		default:
			delete(l.active, path)
		}
	}
	due.submissions = slices.Concat(hurried, others)
	return due
}

func (l *ledger) takeStates(r *record, now time.Time) []znrecord.Change {
	r.changed = false
	r.refused = false
	r.restUntil = now.Add(min(time.Duration(r.encoder.Size())*restPerByte, longestRest))
	if r.encoder.Len() == 0 {
		return r.encoder.TakeDeletion()
	}
	changes, err := r.encoder.Take()
	if err != nil {
		r.refused = true
		l.onError(err)
	}
	return changes
}

// takeSubmissions returns submissions whose states have been taken. A record that is too
// large holds back its own: deleting its messages would have the controller send them again
// without end.
func (r *record) takeSubmissions(everything bool) []*submission {
	if !r.changed && !r.refused {
		r.ready = append(r.ready, r.waiting...)
		r.waiting = nil
	}
	taken := r.ready
	r.ready = nil
	if len(taken) > maxPerRound && !everything {
		r.ready = taken[maxPerRound:]
		taken = taken[:maxPerRound]
	}
	return taken
}

// earlier takes a zero a for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
