package writer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/session"
)

const (
	// everyNewcomer is the allowance of a record that has not been refused.
	everyNewcomer = math.MaxInt
	// trimmedFor is how long after it last had to tell less a record tries telling all again.
	trimmedFor = time.Minute
)

// A record is one resource's current state or warm-ups, and the submissions that follow it.
//
// One that is refused gives way in steps, and is tried again after each:
//
//  1. If the cause is its size, it tells less: see [stages].
//  2. It takes half as many newcomers, which are the partitions that have no stored entry,
//     down to none. So demotions and drops are stored though loads are not.
//  3. If the cause is its size, it tells nothing but its states.
//  4. If it has no entries and may not be deleted, it is stored empty.
//
// What is still not stored then is tried again after a pause, and holds back only the
// submissions that follow those very partitions.
type record struct {
	encoder    *znrecord.Encoder
	bucketSize int
	maxStored  int

	// stored has the state of each partition that is in ZooKeeper.
	stored map[string]string
	// unstored has the entries that are yet to get there, with nil for a removal.
	unstored map[string]map[string]string
	// offered is those of their partitions that the attempt under way has, or nil.
	offered map[string]bool
	// waiting is the submissions that have not been taken, oldest first.
	waiting []*submission

	// changed is whether an attempt is due once the record has rested, and stirred
	// whether some of the waiting submissions may be free to go.
	changed, stirred bool
	hurried          bool
	restUntil        time.Time

	trimmer   trimmer
	trimmedAt time.Time
	// full says that the record has been too large without its details. Newcomers then
	// leave a fifth of it free, for the entries that it has to grow in.
	full bool
	// allowance is how many newcomers an attempt takes, and newcomers how many the last did.
	allowance, newcomers int
	// keptEmpty says that it has no entries, and stays since it may not be deleted.
	keptEmpty bool

	// refusal is why an attempt last failed, and trouble is that from when giving way has
	// not helped. Both are nil once all is stored.
	refusal, trouble error
	pace             backoff.BackOff
	// retryAt is when newcomers get their next chance, or zero. Edited is whether
	// an entry has been set or removed since their last.
	retryAt time.Time
	edited  bool
}

func newRecord(codec core.Codec, path string) *record {
	_, resource := core.Split(path)
	return &record{
		encoder:   znrecord.NewStateEncoder(codec, path, resource),
		maxStored: codec.MaxStored,
		stored:    map[string]string{},
		unstored:  map[string]map[string]string{},
		allowance: everyNewcomer,
	}
}

// set replaces an entry, or with nil removes it. It fails if the record is in buckets, and
// the partition's name fits none.
func (r *record) set(partition string, entry map[string]string) error {
	if entry != nil && r.bucketSize > 0 {
		if _, err := znrecord.Bucket(partition, r.bucketSize); err != nil {
			return err
		}
	}
	_, wasUnstored := r.unstored[partition]
	changed := r.encoder.SetMap(partition, r.trimmer.trim(partition, entry))
	if changed || wasUnstored {
		r.unstored[partition] = entry
		r.changed = true
		r.edited = true
	}
	return nil
}

// wake ends a pause that is over.
func (r *record) wake(now time.Time) {
	if r.retryAt.IsZero() || now.Before(r.retryAt) {
		return
	}
	r.retryAt = time.Time{}
	r.allowance = max(r.allowance, 1)
	r.keptEmpty = false
	r.edited = false
	r.changed = true
}

// attempt returns the changes that store all that can be. Unless it has had to pause,
// [record.succeed] or [record.fail] must follow.
func (r *record) attempt(now time.Time) []znrecord.Change {
	r.changed = false
	r.restUntil = now.Add(min(time.Duration(r.encoder.Size())*restPerByte, longestRest))
	for {
		r.offer()
		changes, err := r.encode()
		if err == nil {
			r.stirred = true
			return changes
		}
		r.offered = nil
		if !r.giveWay(err, now) {
			r.pause(now)
			return nil
		}
	}
}

// offer chooses the entries of an attempt, and has the encoder hold no other newcomers.
func (r *record) offer() {
	r.offered = make(map[string]bool, len(r.unstored))
	var newcomers []string
	for partition, entry := range r.unstored {
		_, known := r.stored[partition]
		r.offered[partition] = true
		if !known && entry != nil {
			newcomers = append(newcomers, partition)
		}
	}
	r.newcomers = min(len(newcomers), r.allowance)
	if r.allowance == everyNewcomer {
		return
	}
	// A name that is too long ever to fit must not stand before the others.
	slices.SortFunc(newcomers, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for _, partition := range newcomers[r.newcomers:] {
		r.encoder.SetMap(partition, r.trimmer.trim(partition, nil))
		delete(r.offered, partition)
	}
	for _, partition := range newcomers[:r.newcomers] {
		r.encoder.SetMap(partition, r.trimmer.trim(partition, r.unstored[partition]))
	}
}

func (r *record) encode() ([]znrecord.Change, error) {
	switch {
	case len(r.offered) == 0:
		return nil, nil
	case r.encoder.Len() == 0 && !r.keptEmpty:
		return r.encoder.TakeDeletion(), nil
	case r.full && r.newcomers > 0:
		r.encoder.SetLimit(r.maxStored / 5 * 4)
		defer r.encoder.SetLimit(r.maxStored)
	}
	return r.encoder.Take()
}

// giveWay takes the next step after a refusal, and reports whether there was one.
func (r *record) giveWay(refusal error, now time.Time) bool {
	r.refusal = refusal
	tooLarge := errors.Is(refusal, helix.ErrTooLarge)
	forSize := tooLarge || errors.Is(refusal, zkconn.ErrQuota)
	trimmed := forSize && r.tighten(terse, now)
	r.full = r.full || (tooLarge && (!trimmed || r.trimmer.stage == terse))
	switch {
	case trimmed:
	case r.newcomers > 0:
		r.allowance = r.newcomers / 2
	case forSize && r.tighten(bare, now):
	case r.encoder.Len() == 0 && !r.keptEmpty && session.IsAny(refusal, helix.ErrDenied, zkconn.ErrNotEmpty):
		r.keptEmpty = true
	default:
		return false
	}
	return true
}

// tighten has the record tell less, up to a last stage, and reports whether it could.
func (r *record) tighten(last int, now time.Time) bool {
	if r.trimmer.stage >= last {
		return false
	}
	trimmed := r.trimmer.tighten(r.encoder.Maps(), last)
	for partition, entry := range trimmed {
		r.encoder.SetMap(partition, entry)
	}
	r.trimmedAt = now
	return len(trimmed) > 0
}

// pause is for a record of which no more can be stored for now.
func (r *record) pause(now time.Time) {
	r.trouble = r.refusal
	if r.pace == nil {
		r.pace = concur.NewBackoff()
	}
	// To find a record too large is costly, and only an edit can change that.
	hopeless := errors.Is(r.refusal, helix.ErrTooLarge) && !r.edited
	if r.retryAt.IsZero() && !hopeless {
		r.retryAt = now.Add(r.pace.NextBackOff())
	}
}

// succeed is told that the attempt has been stored.
func (r *record) succeed(now time.Time) {
	for partition := range r.offered {
		if entry := r.unstored[partition]; entry != nil {
			r.stored[partition] = entry[field.CurrentState]
		} else {
			delete(r.stored, partition)
			r.pace = nil // That has made room, and a drop goes on only as newcomers take it.
		}
		delete(r.unstored, partition)
	}
	r.offered = nil
	switch {
	case len(r.unstored) == 0:
		r.recover(now)
	case r.allowance == 0:
		r.pause(now)
	default:
		r.allowance *= 2
		r.changed = true
	}
}

// recover is for a record of which all is stored.
func (r *record) recover(now time.Time) {
	r.unstored = map[string]map[string]string{} // A map never gives back the memory of a burst.
	r.allowance = everyNewcomer
	r.keptEmpty = r.keptEmpty && len(r.stored) == 0
	r.refusal = nil
	r.trouble = nil
	r.pace = nil
	r.retryAt = time.Time{}
	if now.Sub(r.trimmedAt) >= trimmedFor {
		r.trimmer = trimmer{}
		r.full = false
	}
}

// fail is told that ZooKeeper has refused the attempt, and which of its changes were not made.
func (r *record) fail(refusal error, unmade []znrecord.Change, now time.Time) {
	r.offered = nil
	r.encoder.Untake(unmade)
	r.changed = r.giveWay(refusal, now)
	if !r.changed {
		r.pause(now)
	}
}

// takeSubmissions returns up to a number of the submissions whose states are stored, or go with
// the attempt. To delete a message without its state would have the controller send it without end.
func (r *record) takeSubmissions(most int) (taken []*submission) {
	if !r.stirred {
		return nil
	}
	isHeld := func(partition string) bool {
		_, unstored := r.unstored[partition]
		return unstored && !r.offered[partition]
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(s *submission) bool {
		free := len(taken) < most && !slices.ContainsFunc(s.partitions, isHeld)
		if free {
			taken = append(taken, s)
		}
		return free
	})
	r.stirred = len(taken) == most
	return taken
}

// describeTrouble says what is not stored, and why. It names a state that is stored
// and no longer true, if there is one, since routers act on that.
func (r *record) describeTrouble() error {
	for _, partition := range slices.Sorted(maps.Keys(r.unstored)) {
		shown, known := r.stored[partition]
		actual := cmp.Or(r.unstored[partition][field.CurrentState], helix.Dropped)
		if known && shown != actual {
			return fmt.Errorf("%d states are not stored, and %s shows as %s but is %s: %w",
				len(r.unstored), partition, shown, actual, r.trouble)
		}
	}
	return fmt.Errorf("%d states are not stored: %w", len(r.unstored), r.trouble)
}
