package writer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/strand/strand/internal/helix/rules/field"
)

// omitted stands for an error's text that has given way. Its repeats compress to almost nothing.
const omitted = "omitted for size; see the instance's log"

// A stage says how much a current state tells beside its states.
type stage struct {
	// whole is how many different error texts are kept whole. Of the others, the first
	// shortened bytes are kept, or if that is 0 they are replaced by the stand-in.
	whole, shortened int
	standIn          string
	// without is the fields that are left out.
	without []string
}

var details = []string{field.Info, field.PreviousState, field.TriggeredBy, field.StartTime}

// stages has each tell less than the one before. The first leaves entries as they are, and
// the last leaves what a new session reports of them, so every reader can do with that.
var stages = []stage{
	{},
	{whole: 100, shortened: 64},
	{whole: 100, standIn: omitted},
	{whole: 10, standIn: omitted},
	{whole: 1, standIn: omitted},
	{without: details},
	{without: slices.Concat(details, []string{field.EndTime})},
}

// terse is the last stage that costs only an operator something, and bare the one after it.
// Controllers use the time that is missing there to tell which of two copies is the later.
var (
	terse = len(stages) - 2
	bare  = len(stages) - 1
)

// A trimmer cuts one record's entries down to a stage. The zero value cuts nothing.
type trimmer struct {
	stage int
	// whole has the texts that are kept whole, by partition.
	whole map[string]string
}

// trim returns what is to be stored of an entry, which it does not change. A nil entry stays nil.
func (t *trimmer) trim(partition string, entry map[string]string) map[string]string {
	delete(t.whole, partition)
	if t.stage == 0 || entry == nil {
		return entry
	}
	s := stages[t.stage]
	trimmed := maps.Clone(entry)
	if text := entry[field.Info]; text != "" {
		trimmed[field.Info] = t.trimText(partition, text)
	}
	for _, name := range s.without {
		delete(trimmed, name)
	}
	return trimmed
}

func (t *trimmer) trimText(partition, text string) string {
	s := stages[t.stage]
	hasRoom := len(t.whole) < s.whole && text != omitted
	switch {
	case hasRoom && !slices.Contains(slices.Collect(maps.Values(t.whole)), text):
		t.whole[partition] = text
		return text
	case s.shortened > 0:
		return shorten(text, s.shortened)
	default:
		return s.standIn
	}
}

// shorten keeps both ends of a text, since a wrapped error has its cause last.
func shorten(text string, length int) string {
	const gap = "..."
	if len(text) <= length+len(gap) || text == omitted {
		return text
	}
	return strings.ToValidUTF8(text[:length/2]+gap+text[len(text)-length/2:], "")
}

// tighten goes on to the first stage, up to last, that changes any of a record's entries, and
// returns those as they are to be. If there is no such stage it stays where it is.
func (t *trimmer) tighten(entries map[string]map[string]string, last int) map[string]map[string]string {
	// The longest texts go first, so those that stay whole are among those that still are.
	partitions := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(len(entries[b][field.Info])-len(entries[a][field.Info]), strings.Compare(a, b))
	})
	for stage := t.stage + 1; stage <= last; stage++ {
		next := trimmer{stage: stage, whole: map[string]string{}}
		changed := map[string]map[string]string{}
		for _, partition := range partitions {
			if trimmed := next.trim(partition, entries[partition]); !maps.Equal(trimmed, entries[partition]) {
				changed[partition] = trimmed
			}
		}
		if len(changed) > 0 {
			*t = next
			return changed
		}
	}
	return nil
}
