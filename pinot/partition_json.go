package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
)

const columnsMember = "columnPartitionMap"

// freeRangeIDs is how many partitions a column's legacy ranges are spelled out to, beside one for each
// byte of their text. A segment that holds more is seldom ruled out by them anyway.
const freeRangeIDs = 128

// A partitionMap is how both table configs and segments store partitionings.
type partitionMap struct {
	Columns map[string]storedPartitioning `json:"columnPartitionMap"`
}

type storedPartitioning struct {
	Function string `json:"functionName"`
	Count    scalar `json:"numPartitions"`
	Config   struct {
		Normalizer scalar `json:"partitionIdNormalizer"`
		Variant    scalar `json:"variant"`
		Seed       scalar `json:"seed"`
		RawBytes   scalar `json:"useRawBytes"`
		Values     scalar `json:"columnValues"`
		Delimiter  scalar `json:"columnValuesDelimiter"`
		// Others has the options that none of Pinot's own functions reads.
		Others map[string]jsontext.Value `json:",embed"`
	} `json:"functionConfig"`
	IDs    *[]int `json:"partitions"`
	Ranges string `json:"partitionRanges"`
}

func (s storedPartitioning) partitioning() (Partitioning, error) {
	count, err := strconv.ParseInt(s.Count.trimmed(), 10, 32)
	if err != nil || count <= 0 {
		return Partitioning{}, fmt.Errorf("numPartitions is %q, not a positive number", s.Count)
	}
	seed, err := strconv.ParseInt(cmp.Or(s.Config.Seed.trimmed(), "0"), 10, 32)
	if err != nil {
		return Partitioning{}, fmt.Errorf("seed: %w", err)
	}
	return Partitioning{
		Function:      s.Function,
		Count:         int(count),
		Normalizer:    s.Config.Normalizer.trimmed(),
		Variant:       s.Config.Variant.trimmed(),
		Seed:          int32(seed),
		RawBytes:      strings.EqualFold(s.Config.RawBytes.trimmed(), "true"),
		Values:        string(s.Config.Values),
		Delimiter:     string(s.Config.Delimiter),
		customOptions: s.customOptions(),
	}, nil
}

func (s storedPartitioning) customOptions() string {
	if len(s.Config.Others) == 0 || builtInFunction(s.Function) != "" {
		return ""
	}
	var options strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Config.Others)) {
		fmt.Fprintf(&options, "%q:%s,", name, s.Config.Others[name])
	}
	return options.String()
}

// ids returns a segment's partitions, sorted, which must be among count. Older segments have
// ranges in place of a list.
func (s storedPartitioning) ids(count int) (ids []int, err error) {
	switch {
	case s.IDs != nil:
		ids = *s.IDs
	case s.Ranges == "":
		return nil, errors.New("lists no partitions")
	default:
		ids, err = expandRanges(s.Ranges, count)
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(ids)
	if len(ids) > 0 {
		if err := checkRange(ids[0], ids[len(ids)-1], count); err != nil {
			return nil, err
		}
	}
	return slices.Clone(slices.Compact(ids)), nil // The repeats' room is not kept.
}

// checkRange refuses a partition that the segment's function cannot give. Such metadata is wrong
// about the rows, so to prune by it could lose them.
func checkRange(low, high, count int) error {
	for _, id := range [...]int{low, high} {
		if id < 0 || id >= count {
			return fmt.Errorf("it has partitions 0 to %d, and no partition %d", count-1, id)
		}
	}
	return nil
}

// expandRanges reads inclusive ranges such as "[0 1],[5 5]". If they are too wide to spell
// out it returns nil, which is unknown.
func expandRanges(text string, count int) ([]int, error) {
	var ids []int
	room := int64(freeRangeIDs + len(text))
	for piece := range strings.SplitSeq(text, ",") {
		var low, high int
		_, err := fmt.Sscanf(strings.TrimSpace(piece), "[%d %d]", &low, &high)
		if err != nil || low > high {
			return nil, fmt.Errorf("partitionRanges holds %.40q, which is no range", piece)
		}
		if err := checkRange(low, high, count); err != nil {
			return nil, err
		}
		room -= int64(high-low) + 1
		for id := low; room >= 0 && id <= high; id++ {
			ids = append(ids, id)
		}
	}
	if room < 0 {
		return nil, nil
	}
	return ids, nil
}

// write stores what differs from old in the object at path.
func (p Partitioning) write(d *document, old Partitioning, path ...string) error {
	lacksFunction := p.Function == "" && p != old // One that was stored without is left so.
	if lacksFunction || p.Count <= 0 {
		return fmt.Errorf("%w: a partitioning needs a function and a positive count", helix.ErrInvalid)
	}
	at := func(names ...string) []string { return slices.Concat(path, names) }
	option := func(name, old, value string) { update(d, old, value, at("functionConfig", name)...) }
	flag := map[bool]string{true: "true"}
	update(d, old.Function, p.Function, at("functionName")...)
	update(d, old.Count, p.Count, at("numPartitions")...)
	option("partitionIdNormalizer", old.Normalizer, p.Normalizer)
	option("variant", old.Variant, p.Variant)
	option("seed", decimal(int(old.Seed)), decimal(int(p.Seed)))
	option("useRawBytes", flag[old.RawBytes], flag[p.RawBytes])
	option("columnValues", old.Values, p.Values)
	option("columnValuesDelimiter", old.Delimiter, p.Delimiter)
	return nil
}
