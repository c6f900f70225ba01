// Package problems says which records are too large or nearly so, and is the record in which a
// leader tells other processes what it cannot store.
//
// The record exists only while there is something to tell. It is ephemeral, and names the
// leader's session, so it never speaks for another leader. It has at most [MaxSize] bytes. So
// a quota either has room for it, or is so nearly full that a reader can see that for itself.
package problems

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules/field"
)

const (
	// MaxSize bounds the record's JSON.
	MaxSize = 4000
	// maxText bounds one problem's text, so that a long one leaves room for others.
	maxText = 700

	formatField   = "FORMAT_VERSION"
	format        = "1"
	omittedField  = "OMITTED"
	causeField    = "CAUSE"
	resourceField = "RESOURCE"
	instanceField = "INSTANCE"
	pathField     = "PATH"
	textField     = "TEXT"
)

// A Cause says what kind of problem one is.
type Cause string

// The causes.
const (
	Quota     Cause = "QUOTA"      // A quota refuses a write.
	TooLarge  Cause = "TOO_LARGE"  // A record does not fit, or only in part.
	Failed    Cause = "FAILED"     // A write fails for another reason, such as an ACL.
	NearLimit Cause = "NEAR_LIMIT" // A record will soon not fit.
)

// A Problem is one thing that a leader cannot store.
type Problem struct {
	Cause Cause
	// Any of these may be empty. Path is that of a record which is stored, and shows the problem itself.
	Resource, Instance string
	Path               helix.Path
	Text               string
}

// Record returns the record of a leader's session, with as many of the leading problems as fit.
func Record(session string, all []Problem) *helix.Record {
	r := helix.NewRecord("STRAND_PROBLEMS")
	r.Simple[formatField] = format
	r.Simple[field.Session] = session
	r.Simple[omittedField] = strconv.Itoa(len(all))
	for i, p := range all {
		key := fmt.Sprintf("%03d", i)
		r.Maps[key] = map[string]string{
			causeField:    string(p.Cause),
			resourceField: p.Resource,
			instanceField: p.Instance,
			pathField:     string(p.Path),
			textField:     strings.ToValidUTF8(p.Text[:min(len(p.Text), maxText)], ""),
		}
		if json, err := r.MarshalJSON(); err != nil || len(json) > MaxSize {
			delete(r.Maps, key)
			break
		}
	}
	r.Simple[omittedField] = strconv.Itoa(len(all) - len(r.Maps))
	return r
}

// Parse returns the problems in a record, and how many more it had no room for. There are
// none in the record of another session than the leader's, or in one of an unknown format.
func Parse(r *helix.Record, leaderSession string) (all []Problem, omitted int) {
	if r.Simple[formatField] != format || r.Simple[field.Session] != leaderSession {
		return nil, 0
	}
	for _, key := range slices.Sorted(maps.Keys(r.Maps)) {
		entry := r.Maps[key]
		all = append(all, Problem{
			Cause:    Cause(entry[causeField]),
			Resource: entry[resourceField],
			Instance: entry[instanceField],
			Path:     helix.Path(entry[pathField]),
			Text:     entry[textField],
		})
	}
	return all, int(r.Int(omittedField, 0))
}
