package helix_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
)

// randomRecord has the names that the typed forms look for, beside text that JSON
// must escape, empty text, and containers that are nil or empty.
func randomRecord(random *rand.Rand) *helix.Record {
	words := []string{
		"CURRENT_STATE", "CURRENT_STATE", "END_TIME", "REBALANCE_MODE", "CUSTOMIZED", "MASTER", "listField.bound",
		"", "0", "1", "-1", "1700000000000", "a_1", "b_2", `q"\`, "é\n", "\u2028",
	}
	word := func() string { return words[random.IntN(len(words))] }
	entries := func() map[string]string {
		if random.IntN(8) == 0 {
			return nil
		}
		m := map[string]string{}
		for range random.IntN(8) {
			m[word()] = word()
		}
		return m
	}
	r := helix.NewRecord(word())
	r.Simple = entries()
	for range random.IntN(20) {
		r.Maps[word()+strconv.Itoa(random.IntN(12))] = entries()
	}
	for range random.IntN(5) {
		var list []string
		for range random.IntN(4) {
			list = append(list, word())
		}
		r.Lists[word()] = list
	}
	return r
}

// spoil changes everything in r that a typed form could share with it.
func spoil(r *helix.Record) {
	clear(r.Simple)
	for _, entries := range r.Maps {
		clear(entries)
	}
	for _, list := range r.Lists {
		clear(list)
	}
	clear(r.Lists)
}

func TestBuildingFromARecordIsParsingIt(t *testing.T) {
	for seed := range uint64(500) {
		r := randomRecord(rand.New(rand.NewPCG(seed, 14)))
		data, err := r.MarshalJSON()
		require.NoError(t, err)
		about := fmt.Sprintf("seed %d: %s", seed, data)
		view := helix.NewView(r)
		ideal := helix.NewIdealState(r)
		current := helix.NewCurrentState(r)
		spoil(r)

		requireSame(t, view, parse(t, helix.ParseView, data), about)
		requireSame(t, ideal, parse(t, helix.ParseIdealState, data), about)
		requireSame(t, current, parse(t, helix.ParseCurrentState, data), about)
	}
}
