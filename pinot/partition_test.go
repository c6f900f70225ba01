package pinot_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

func partition(t *testing.T, p pinot.Partitioning, value string) int {
	t.Helper()
	id, err := p.Partition(value)
	require.NoError(t, err)
	return id
}

// The vectors are those of Pinot's own tests.
func TestPinotsVectors(t *testing.T) {
	for value, want := range map[string][]int{
		"d69fd5b8b4db12": {-1044832774, 1255034832, -590969347},
		"45f3e93169e33e": {-594851693, -395463542, -315366997},
	} {
		for i, p := range []pinot.Partitioning{
			{Function: "murmur2"},
			{Function: "Murmur3"},
			{Function: "Murmur3", Seed: 9001, Variant: "x86_32"},
		} {
			p.Count = 1
			p.RawBytes = true
			p.Normalizer = "no_op"
			require.Equal(t, want[i], partition(t, p, value))
		}
	}
	for value, want := range map[string][]int{
		"d69fd5b8efbfbdefbfbd12":     {1, 4, 1},
		"45efbfbdefbfbd3169efbfbd3e": {4, 3, 3},
		"67efbfbdcaaa74570c":         {4, 3, 2},
	} {
		text, err := hex.DecodeString(value)
		require.NoError(t, err)
		for i, function := range []string{"Murmur", "Murmur3", "ByteArray"} {
			p := pinot.Partitioning{Function: function, Count: 5}
			require.Equal(t, want[i], partition(t, p, string(text)), function)
		}
	}
	bounded := pinot.Partitioning{
		Function:  "BoundedColumnValue",
		Count:     4,
		Values:    "Maths||english;Chemistry",
		Delimiter: "|;",
	}
	for value, want := range map[string]int{"maths": 1, "English": 2, "Physics": 0} {
		require.Equal(t, want, partition(t, bounded, value))
	}
}

func TestHashesAndNormalizers(t *testing.T) {
	const smallest = "polygenelubricants" // Its hash code is the smallest int.
	for _, c := range []struct {
		function, variant, normalizer, value string
		want                                 int
	}{
		{"HashCode", "", "NO_OP", "😀", 0xd83d*31 + 0xde00},
		{"HashCode", "", "", smallest, 0},
		{"HashCode", "", "ABS", smallest, (1 << 31) % 7},
		{"Modulo", "", "", "-9", 5},
		{"Modulo", "", "ABS", "-9", 2},
		{"Modulo", "", "MASK", "-9", (1<<63 - 9) % 7},
		{"FNV", "", "", "a", 0x640c292c % 7},
		{"FNV", "fnv1_32", "", "a", 0x050c5d7e % 7},
		{"FNV", "FNV1A_64", "", "a", 0x2f63dc4c8601ec8c % 7},
		{"FNV", "fnv1_64", "", "a", 0x2f63bd4c8601b7be % 7},
	} {
		p := pinot.Partitioning{Function: c.function, Variant: c.variant, Normalizer: c.normalizer, Count: 7}
		require.Equal(t, c.want, partition(t, p, c.value), c)
	}
}

func TestWhatCannotBePartitioned(t *testing.T) {
	for p, want := range map[pinot.Partitioning]error{
		{Function: "Murmur3", Variant: "x64_32", Count: 5}: errors.ErrUnsupported,
		{Function: "FNV", Variant: "fnv2", Count: 5}:       errors.ErrUnsupported,
		{Function: "Mine", Count: 5}:                       errors.ErrUnsupported,
		{Function: "Murmur", Normalizer: "X", Count: 5}:    errors.ErrUnsupported,
		{Function: "Murmur", RawBytes: true, Count: 5}:     helix.ErrInvalid,
		{Function: "Modulo", Count: 5}:                     helix.ErrInvalid,
		{Function: "Murmur"}:                               helix.ErrInvalid,
	} {
		_, err := p.Partition("text")
		require.ErrorIs(t, err, want, p)
	}
}

// Of every pair of partitionings, SameFunction says what their partitions of many
// values show.
func TestSameFunctionAgreesWithThePartitions(t *testing.T) {
	var all []pinot.Partitioning
	for _, function := range []string{"Modulo", "murmur", "Murmur2", "Murmur3", "FNV", "HashCode", "ByteArray"} {
		all = append(all,
			pinot.Partitioning{Function: function},
			pinot.Partitioning{Function: function, Seed: 9001},
			pinot.Partitioning{Function: function, RawBytes: true},
			pinot.Partitioning{Function: function, Normalizer: "mask"},
			pinot.Partitioning{Function: function, Normalizer: "POSITIVE_MODULO"},
			pinot.Partitioning{Function: function, Values: "1000", Delimiter: ","},
		)
	}
	all = append(all,
		pinot.Partitioning{Function: "Murmur3", Variant: "X86_32"},
		pinot.Partitioning{Function: "FNV", Variant: "fnv1a_32"},
		pinot.Partitioning{Function: "FNV", Variant: "fnv1_64"},
		pinot.Partitioning{Function: "BoundedColumnValue", Values: "1000,1001", Delimiter: ","},
		pinot.Partitioning{Function: "BoundedColumnValue", Values: "1000||1001", Delimiter: "|", Seed: 1},
		pinot.Partitioning{Function: "BoundedColumnValue", Values: "1001,1000", Delimiter: ","},
	)
	values := []string{"-9", "-1234567890123", "1234567890123456"}
	for n := range 40 {
		values = append(values, strconv.Itoa(1000+n))
	}
	outcomes := make([]string, len(all))
	for i, p := range all {
		p.Count = 7
		for _, value := range values {
			id, err := p.Partition(value)
			outcomes[i] += fmt.Sprintln(id, err != nil)
		}
	}
	for i, a := range all {
		for j, b := range all {
			require.Equal(t, outcomes[i] == outcomes[j], a.SameFunction(b), "%+v and %+v", a, b)
		}
	}
}

func TestCustomFunctionsAreComparedByAllOfTheirOptions(t *testing.T) {
	stored := func(function, config string) pinot.Partitioning {
		r := helix.NewRecord("s0")
		r.Simple["segment.partition.metadata"] = fmt.Sprintf(
			`{"columnPartitionMap":{"k":{"functionName":%q,"numPartitions":4,"partitions":[0],"functionConfig":%s}}}`,
			function, config)
		segment, err := pinot.ParseSegment(r)
		require.NoError(t, err)
		return segment.Partitions[0].Partitioning
	}
	salted := stored("Mine", `{"salt":"a","rounds":["2"]}`)
	require.True(t, salted.SameFunction(stored("mine", `{"rounds":["2"], "salt":"a"}`)))
	require.False(t, salted.SameFunction(stored("Mine", `{"salt":"b","rounds":["2"]}`)))
	require.False(t, stored("Mine", `{"seed":"1"}`).SameFunction(stored("Mine", `null`)))
	require.Equal(t, pinot.Partitioning{Function: "Murmur", Count: 4}, stored("Murmur", `{"salt":"a"}`))
}
