package restore

import (
	"fmt"
	"strconv"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
)

// Path is where a cluster that was restored has its [Record].
const Path = layout.PropertyStore + "/" + layout.Own + "/" + recordName

const (
	recordName = "RESTORED"

	formatField = "FORMAT_VERSION"
	format      = "1"

	timeField   = "TIME"
	dumpField   = "DUMP"
	offsetField = "TOKEN_OFFSET"
)

// A Record tells of a cluster's last restore.
type Record struct {
	Time time.Time
	// Dump is the digest of the dump.
	Dump string
	// TokenOffset is added to a zxid to make a fencing token.
	TokenOffset int64
}

// Parse reads a stored record. Its errors are [helix.ErrBadRecord].
func Parse(r *helix.Record) (Record, error) {
	if stored := r.Simple[formatField]; stored != format {
		return Record{}, fmt.Errorf("%w: %s has format %q, and this build reads %s",
			helix.ErrBadRecord, Path, stored, format)
	}
	offset, err := strconv.ParseUint(r.Simple[offsetField], 10, 63)
	if err != nil {
		return Record{}, fmt.Errorf("%w: %s of %s: %w", helix.ErrBadRecord, offsetField, Path, err)
	}
	millis, _ := strconv.ParseInt(r.Simple[timeField], 10, 64) // With no time, it counts as long ago.
	return Record{Time: time.UnixMilli(millis), Dump: r.Simple[dumpField], TokenOffset: int64(offset)}, nil
}

func (r Record) stored() *helix.Record {
	stored := helix.NewRecord(recordName)
	stored.Simple[formatField] = format
	stored.Simple[timeField] = strconv.FormatInt(r.Time.UnixMilli(), 10)
	stored.Simple[dumpField] = r.Dump
	stored.Simple[offsetField] = strconv.FormatInt(r.TokenOffset, 10)
	return stored
}

// The tokens that a lost ensemble issued after a dump are known to nobody, so only the
// clock can bound them. A restored cluster's tokens start at the milliseconds since
// tokenEra, shifted by tokenShift, and then grow as zxids do.
//
// A zxid grows by one with each transaction, and by up to 2³² with each election of
// ZooKeeper's leader. The start grows by 2³² in 1.024 seconds, so it outruns every ensemble
// that holds fewer elections than that, and a later restore starts above all earlier tokens.
// It fits in an int64 for 69 years.
const tokenShift = 22

var (
	tokenEra = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	// A clock outside these is wrong. The margins leave room for tokens on both sides.
	earliestClock = tokenEra.AddDate(1, 0, 0)
	latestClock   = tokenEra.AddDate(68, 0, 0)
)

// tokenOffset returns the offset of a restore that ends at a time, just after a zxid.
func tokenOffset(now time.Time, zxid int64) int64 {
	start := now.Sub(tokenEra).Milliseconds() << tokenShift
	return max(start-zxid, 0)
}

// checkClock refuses a time that is known to give tokens that are too low, or too high to
// grow. LastRestore is that of the dumped cluster, or zero.
func checkClock(now, lastRestore time.Time) error {
	const problem = "%w: fencing tokens are made from this machine's clock, which reads %s"
	shown := now.UTC().Format(time.RFC3339)
	switch {
	case now.Before(earliestClock) || now.After(latestClock):
		return fmt.Errorf(problem, helix.ErrInvalid, shown)
	case now.Before(lastRestore):
		return fmt.Errorf(problem+", but the dumped cluster was itself restored at %s",
			helix.ErrInvalid, shown, lastRestore.UTC().Format(time.RFC3339))
	default:
		return nil
	}
}
