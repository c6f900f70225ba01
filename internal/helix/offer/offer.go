// Package offer is the record by which a Strand leader offers its lead to Java's
// candidates, and the timing of such offers.
//
// Java's candidates leave no trace. All they do is race for the leader's node when it
// vanishes. So an offer is: delete that node, wait, and create it again if it is still free.
// To everyone but Java the leader has not changed meanwhile, and the record says so.
//
// The record is ephemeral. It is made in the transaction of a term's first offer, and stays
// until the term ends. Were it to go with each offer, whoever reads the two nodes one after
// the other could miss both.
package offer

import (
	"errors"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules"
)

// The simple fields that the record has besides those of the leader's own.
const (
	formatField  = "FORMAT_VERSION"
	electedField = "ELECTED"
)

const format = "1"

// Record returns the record of a leader's offers. Elected is by ZooKeeper's clock.
func Record(leader *helix.Record, elected time.Time) *helix.Record {
	r := leader.Clone()
	r.Simple[formatField] = format
	r.Simple[electedField] = strconv.FormatInt(elected.UnixMilli(), 10)
	return r
}

// Elected returns when the leader who wrote a record was elected. It reports false for
// a record of an unknown format.
func Elected(record rules.Fields) (time.Time, bool) {
	millis, err := strconv.ParseInt(record(electedField), 10, 64)
	if err != nil || record(formatField) != format {
		return time.Time{}, false
	}
	return time.UnixMilli(millis), true
}

// Leader returns who leads, which includes one that has its lead on offer. With none it is
// [helix.ErrNotFound]. Read is the caller's way to read a node, with [helix.ErrNotFound] for
// one that is missing.
func Leader(read func(helix.Path) (*helix.LiveInstance, error)) (*helix.LiveInstance, error) {
	leader, vacant := read(layout.Leader)
	if !errors.Is(vacant, helix.ErrNotFound) {
		return leader, vacant
	}
	offerer, err := read(layout.Offer)
	switch {
	case errors.Is(err, helix.ErrNotFound), errors.Is(err, helix.ErrBadRecord), errors.Is(err, helix.ErrNotReady):
		return nil, vacant
	case err != nil:
		return nil, err
	case offerer.Field(formatField) != format:
		return nil, vacant
	default:
		return offerer, nil
	}
}
