package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func put(key, value string, call, end time.Duration) Op {
	return Op{Put: true, Key: key, Value: value, Call: call, Return: end}
}

func get(key, value string, call, end time.Duration) Op {
	return Op{Key: key, Value: value, Call: call, Return: end}
}

func failed(op Op) Op {
	op.Err = "deadline exceeded"
	return op
}

const wipe, rolling = 0, 1

func sound() *History {
	return &History{
		Episodes: []Episode{
			wipe:    {Kind: Wipe, Until: 100, Copies: []string{"kv_0 to a"}, NewLogs: []string{"a/kv_0.log"}},
			rolling: {Kind: RollingRestart, From: 100, Until: 200},
		},
		Ops: []Op{
			get("once", "", 1, 2),
			put("once", "a", 3, 4),
			put("hot", "b", 10, 20),
			put("hot", "c", 15, 25),
			get("hot", "b", 30, 31),
			failed(put("hot", "late", 40, 41)),
			failed(put("hot", "never", 42, 90)),
			failed(get("hot", "", 44, 45)),
			put("hot", "d", 110, 117),
			get("hot", "late", 201, 202),
			get("once", "a", 203, 204),
		},
	}
}

func broken(violations []Violation) []Promise {
	var promises []Promise
	for _, v := range violations {
		promises = append(promises, v.Promise)
	}
	return slices.Compact(promises)
}

func TestASoundHistoryPasses(t *testing.T) {
	assert.Empty(t, sound().Check(time.Minute))
	assert.EqualValues(t, 7, sound().LongestStall())
}

func TestEachDoctoredHistoryFails(t *testing.T) {
	with := func(ops ...Op) func(*History) {
		return func(h *History) { h.Ops = append(h.Ops, ops...) }
	}
	for name, c := range map[string]struct {
		doctor func(*History)
		want   []Promise
	}{
		"a key is gone for a while":  {with(get("once", "", 50, 51)), []Promise{Durable, Linearizable}},
		"an old value is back":       {with(get("hot", "c", 120, 121)), []Promise{Durable, Linearizable}},
		"a value that nobody wrote":  {with(get("other", "x", 5, 6)), []Promise{Linearizable}},
		"a read from the future":     {with(get("hot", "d", 50, 51)), []Promise{Linearizable}},
		"reads disagree on an order": {with(get("hot", "c", 32, 33)), []Promise{Linearizable}},
		"a retry is applied twice": {
			with(get("hot", "late", 50, 51), get("hot", "d", 120, 121)), []Promise{Linearizable},
		},
		"a failed write is read, and then lost": {
			with(failed(put("k", "x", 1, 2)), get("k", "x", 3, 4), get("k", "", 5, 6)), []Promise{Linearizable},
		},
		"a key is not read at the end": {
			with(put("k", "x", 1, 2), get("k", "x", 3, 4), failed(get("k", "", 205, 206))), []Promise{Durable},
		},
		"a write fails":    {with(failed(put("k", "x", 199, 300))), []Promise{Available}},
		"a log is resent":  {func(h *History) { h.Episodes[rolling].Copies = []string{"x"} }, []Promise{NoCopying}},
		"a log is moved":   {func(h *History) { h.Episodes[rolling].NewLogs = []string{"x"} }, []Promise{NoCopying}},
		"no convergence":   {func(h *History) { h.Episodes[wipe].Unsettled = "x" }, []Promise{Converges}},
		"a crash":          {func(h *History) { h.Crashes = []string{"x"} }, []Promise{NoCrash}},
		"copies go unseen": {func(h *History) { h.Episodes[wipe].Copies = nil }, []Promise{Observant}},
		"an idle restart":  {func(h *History) { h.Episodes[rolling].From = 150 }, []Promise{Observant}},
		"nothing happened": {func(h *History) { *h = History{} }, []Promise{Observant}},
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			c.doctor(h)
			assert.Equal(t, c.want, broken(h.Check(time.Minute)))
		})
	}
}

func TestASearchThatRunsOutIsNoPass(t *testing.T) {
	var ops []Op
	for i := range 60 {
		ops = append(ops, put("k", fmt.Sprint(i), 1, 2))
	}
	ops = append(ops, get("k", "none of them", 3, 4))
	found := checkLinearizable("k", ops, time.Millisecond)
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Detail, "no verdict")
}
