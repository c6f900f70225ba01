package history

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

// LongestAbsence returns the longest time for which a live instance was away, of the
// absences that ended after since. An absence runs from the first offline mark after
// one session's start to the start of the next.
//
// A participant goes live first and adds its session to the history afterwards. So that
// the answer is the same before and after, the caller says when the live session began.
func LongestAbsence(instance *helix.Record, session string, began, since time.Time) time.Duration {
	starts := append(sessionStarts(instance, session), began)
	marks := offlineMarks(instance)
	var longest time.Duration
	var previous time.Time
	for _, start := range starts {
		first := slices.IndexFunc(marks, previous.Before)
		if first >= 0 && start.After(since) {
			longest = max(longest, start.Sub(marks[first]))
		}
		previous = start
	}
	return longest
}

// sessionStarts returns when each session but one began, the oldest first.
func sessionStarts(instance *helix.Record, except string) []time.Time {
	var starts []time.Time
	for _, entry := range instance.Lists[field.History] {
		details := map[string]string{}
		for pair := range strings.SplitSeq(strings.Trim(entry, "{}"), ", ") {
			key, value, _ := strings.Cut(pair, "=")
			details[key] = value
		}
		millis, err := strconv.ParseInt(details["TIME"], 10, 64)
		if err == nil && details["SESSION"] != except {
			starts = append(starts, time.UnixMilli(millis))
		}
	}
	return starts
}

// offlineMarks returns each time that an instance was marked as offline, the oldest first.
func offlineMarks(instance *helix.Record) []time.Time {
	var marks []time.Time
	for _, date := range instance.Lists[field.OfflineHistory] {
		// Java puts a colon before the milliseconds, where Go reads only a point.
		colon := strings.LastIndexByte(date, ':')
		if colon < 0 {
			continue
		}
		if mark, err := time.Parse("2006-01-02T15:04:05.000", date[:colon]+"."+date[colon+1:]); err == nil {
			marks = append(marks, mark)
		}
	}
	return marks
}
