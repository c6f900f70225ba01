package core

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/zk/zkconn"
)

// What stands in a record's JSON after its map fields, and after its list fields.
const (
	AfterMaps  = `},"listFields":{`
	AfterLists = `}`
)

// A JSON appends the parts of a record as Java reads them: compact, with sorted keys,
// and with no null. It remembers the first failure.
type JSON struct {
	Out []byte
	Err error
}

// BeginRecord appends all that comes before a record's first map field.
func (j *JSON) BeginRecord(id string, simple map[string]string) {
	j.Raw(`{"id":`)
	j.Text(id)
	j.Raw(`,"simpleFields":`)
	j.Texts(simple)
	j.Raw(`,"mapFields":{`)
}

// Raw appends what is JSON already.
func (j *JSON) Raw(json string) { j.Out = append(j.Out, json...) }

// Text appends a string.
func (j *JSON) Text(s string) {
	out, err := jsontext.AppendQuote(j.Out, s)
	j.Out = out
	if err != nil && j.Err == nil {
		j.Err = fmt.Errorf("%w: text %q is not UTF-8", zkconn.ErrInvalid, s)
	}
}

// Name appends what comes before a member's value.
func (j *JSON) Name(name string) {
	j.Text(name)
	j.Raw(":")
}

// Texts appends an object of strings.
func (j *JSON) Texts(entries map[string]string) {
	j.Raw("{")
	AppendMembers(j, entries, j.Text)
	j.Raw("}")
}

// List appends an array of at most bound strings.
func (j *JSON) List(items []string, bound int) {
	j.Raw("[")
	for i, item := range items[:min(len(items), bound)] {
		if i > 0 {
			j.Raw(",")
		}
		j.Text(item)
	}
	j.Raw("]")
}

// AppendMembers appends what stands between an object's braces.
func AppendMembers[V any](j *JSON, members map[string]V, appendValue func(V)) {
	for i, name := range SortedKeys(members) {
		if i > 0 {
			j.Raw(",")
		}
		j.Name(name)
		appendValue(members[name])
	}
}

// SortedKeys allocates once, where slices.Sorted would grow its result step by step.
func SortedKeys[V any](members map[string]V) []string {
	names := slices.AppendSeq(make([]string, 0, len(members)), maps.Keys(members))
	slices.Sort(names)
	return names
}

// ListBound returns how many entries of each list a record with these simple fields stores.
func ListBound(simple map[string]string) int {
	text := simple[field.ListBound]
	if text == "" { // The common case, spared ParseInt's error allocation.
		return math.MaxInt
	}
	bound, err := strconv.ParseInt(text, 10, 64)
	if err != nil || bound < 0 {
		return math.MaxInt
	}
	return int(min(bound, math.MaxInt))
}
