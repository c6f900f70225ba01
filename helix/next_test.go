package helix_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
)

// A draft is a record as the texts of its members, so that they can be in any order, and repeat.
type draft struct {
	random      *rand.Rand
	note        int
	maps, lists []string
	comma       string
	// odd allows what makes a record irregular: a name out of order, or repeated.
	odd bool
}

func newDraft(seed uint64) *draft {
	random := rand.New(rand.NewPCG(seed, 19))
	d := &draft{random: random, comma: []string{",", ",\n    "}[random.IntN(2)], odd: seed%2 == 1}
	for i := range random.IntN(500) {
		name := fmt.Sprintf(`"p%04d"`, 4*i)
		d.maps = append(d.maps, name+":"+d.entries())
		d.lists = append(d.lists, name+" : "+d.list())
	}
	return d
}

func (d *draft) pick(texts ...string) string { return texts[d.random.IntN(len(texts))] }

func (d *draft) entries() string {
	return d.pick(`null`, `{}`, `{"a":"ONLINE","b":"ONLINE"}`, `{ "b" : "ONLINE", "\u0061" : "ONLINE" }`,
		`{"CURRENT_STATE":"MASTER","END_TIME":"17"}`, `{"CURRENT_STATE":"MASTER","END_TIME":"18"}`,
		`{"CURRENT_STATE":"MASTER","END_TIME":"-1"}`, `{"CURRENT_STATE":"MASTER"}`,
		`{"CURRENT_STATE":"A","CURRENT_STATE":"é","INFO":null}`)
}

func (d *draft) list() string { return d.pick(`null`, `[]`, `["a","b"]`, `[ "b", null, "a" ]`) }

// edit changes a few members of one object.
func (d *draft) edit(members []string, value func() string) []string {
	nameOf := func(member string) string { return member[:len(`"p0000"`)] }
	for range d.random.IntN(5) {
		at := d.random.IntN(len(members) + 1)
		fresh := fmt.Sprintf(`"p%04d":%s`, d.random.IntN(2500), value())
		switch choice := d.random.IntN(8); {
		case choice == 0:
			members = slices.Delete(members, at, min(at+d.random.IntN(150), len(members)))
		case choice == 1 && d.odd:
			members = slices.Insert(members, at, fresh)
		case choice == 2 && d.odd:
			members = slices.Concat(members[at:], members[:at])
		case choice <= 4 && at < len(members):
			members[at] = nameOf(members[at]) + ":" + value()
		case !slices.ContainsFunc(members, func(member string) bool { return nameOf(member) == nameOf(fresh) }):
			at, _ = slices.BinarySearch(members, fresh)
			members = slices.Insert(members, at, fresh)
		}
	}
	return members
}

// next returns the data of the next version, which is sometimes damaged.
func (d *draft) next() []byte {
	d.maps = d.edit(d.maps, d.entries)
	d.lists = d.edit(d.lists, d.list)
	d.note += d.random.IntN(2)
	members := slices.Clone(d.maps)
	if d.odd && len(members) > 1 && d.random.IntN(6) == 0 {
		at := d.random.IntN(len(members) - 1)
		members[at] += d.pick(
			`},"mapFields":{"x":{}`, `},"listFields":{"x":[]},"mapFields":{"y":{}`, `},"other":{"x":1`)
	}
	data := fmt.Appendf(nil, `{"id":"db","simpleFields":{"NOTE":"%d"},"mapFields":{%s},"listFields":{%s}}`,
		d.note, strings.Join(members, d.comma), strings.Join(d.lists, d.comma))
	switch at := d.random.IntN(len(data)); d.random.IntN(10) {
	case 0:
		return data[:at]
	case 1, 2:
		data[at] = d.pick(`"`, `\`, "{", "}", "[", ",", ":", " ", "7", "\n", "\xff")[0]
	case 3:
		return testenv.Gzip(data)
	}
	return data
}

// A version is a reading, with what it has to show.
type version[T any] struct {
	value T
	shown shown
	note  string
}

// parseNext holds the next version to what [helix.ParseRecord] makes of the data, which
// knows no previous one and no pieces. It reports false if both refuse it.
func parseNext[T reading[T]](t *testing.T, previous T, data []byte) (version[T], bool) {
	value, err := previous.ParseNext(data)
	record, wantErr := helix.ParseRecord(data)
	if wantErr != nil {
		require.EqualError(t, err, wantErr.Error())
		require.ErrorIs(t, err, helix.ErrBadRecord)
		return version[T]{}, false
	}
	require.NoError(t, err)
	want := showRecord(record, value)
	require.Empty(t, show(t, value).changes(want))
	require.Equal(t, record.Simple["NOTE"], value.Field("NOTE"))
	return version[T]{value: value, shown: want, note: record.Simple["NOTE"]}, true
}

func requireChanges[T reading[T]](t *testing.T, a, b version[T]) {
	want := a.shown.changes(b.shown)
	require.Equal(t, want, slices.Collect(a.value.Changes(b.value)))
	require.Equal(t, want, slices.Collect(b.value.Changes(a.value)))
	if a.note != b.note {
		require.False(t, a.value.SameFields(b.value))
	}
}

func checkHistory[T reading[T]](t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			d := newDraft(seed)
			history := []version[T]{{}}
			for range 25 {
				last := history[len(history)-1]
				next, ok := parseNext(t, last.value, d.next())
				if ok {
					requireChanges(t, next, last)
					requireChanges(t, next, history[d.random.IntN(len(history))])
					history = append(history, next)
				}
			}
			for _, old := range history { // Later versions have spoilt none.
				require.Empty(t, show(t, old.value).changes(old.shown))
			}
		})
	}
}

func TestALaterVersionReadsAsFromScratchAndItsChangesAreExact(t *testing.T) {
	t.Run("view", checkHistory[*helix.View])
	t.Run("ideal state", checkHistory[*helix.IdealState])
	t.Run("current state", checkHistory[*helix.CurrentState])
}

func checkBuckets[T reading[T]](t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 20))
		records := make([]*helix.Record, 1+random.IntN(6))
		parts := make([]T, len(records))
		var last version[T]
		for round := range 4 * len(records) {
			i := round % len(records)
			records[i] = randomRecord(random) // They often have a partition in common.
			delete(records[i].Simple, "listField.bound")
			data, err := records[i].MarshalJSON()
			require.NoError(t, err)
			parts[i] = parse(t, parts[i].ParseNext, data)

			known := min(round+1, len(records))
			whole := helix.NewRecord("")
			for _, r := range records[:known] {
				maps.Copy(whole.Maps, r.Maps)
				maps.Copy(whole.Lists, r.Lists)
			}
			next := version[T]{value: parts[0].WithBuckets(parts[1:known]), shown: showRecord(whole, parts[0])}
			require.Equal(t, next.shown, show(t, next.value), "seed %d", seed)
			require.True(t, next.value.SameFields(parts[0]))
			requireChanges(t, next, last)
			last = next
		}
	}
}

func TestAHeadWithItsBucketsIsTheWholeRecord(t *testing.T) {
	t.Run("view", checkBuckets[*helix.View])
	t.Run("ideal state", checkBuckets[*helix.IdealState])
	t.Run("current state", checkBuckets[*helix.CurrentState])
}

// FuzzParseNext replaces a stretch of a record that has several pieces.
func FuzzParseNext(f *testing.F) {
	d := newDraft(0)
	var members []string
	for i := range 140 {
		members = append(members, fmt.Sprintf(`"%03d":%s`, i, d.entries()))
	}
	first := []byte(`{"mapFields":{` + strings.Join(members, ",") + `}}`)
	between := uint16(bytes.Index(first, []byte(`"070"`)))
	f.Add(between, uint8(0), []byte(`"000":{},`))
	f.Add(between-1, uint8(1), []byte(`},"listFields":{`))
	f.Add(between-1, uint8(1), []byte(`},"mapFields":{`))
	f.Add(between-1, uint8(1), []byte(``))
	f.Fuzz(func(t *testing.T, at uint16, length uint8, text []byte) {
		from := int(at) % len(first)
		second := slices.Concat(first[:from], text, first[min(from+int(length), len(first)):])
		checkPair[*helix.IdealState](t, first, second)
		checkPair[*helix.CurrentState](t, first, second)
	})
}

func checkPair[T reading[T]](t *testing.T, first, second []byte) {
	a, _ := parseNext[T](t, nil, first)
	if b, ok := parseNext(t, a.value, second); ok {
		requireChanges(t, b, a)
		again, _ := parseNext(t, b.value, first)
		requireChanges(t, again, b)
	}
}
