package diagnose

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/usage"
)

func TestHowAUseReads(t *testing.T) {
	for _, c := range []struct {
		used, capacity    int64
		wanted            bool
		percent           int
		standing, problem string
	}{
		{0, 100, true, 0, "0%", ""},
		{999, 1000, true, 99, "99%", ""},
		{100, 100, true, 100, "100%", ""},
		{1001, 1000, true, 100, "100%, over by 1", "a is over its capacity by 1 of disk (1001 of 1000)"},
		{0, 0, true, 0, "takes none", ""},
		{7, 0, true, 100, "over by 7", "a is over its capacity by 7 of disk (7 of 0)"},
		{7, rules.Unset, true, 0, "no capacity stated",
			"a has no capacity stated for disk, so it takes no more weight"},
		{0, rules.Unset, false, 0, "no capacity stated", ""},
	} {
		var r Report
		instance := Instance{ID: "a", Live: true}
		r.examineUse(&instance, []usage.Level{{Key: "disk", Used: c.used, Capacity: c.capacity, Wanted: c.wanted}})
		assert.Equal(t, c.percent, instance.Use[0].Percent, c)
		assert.Equal(t, c.standing, instance.Use[0].Standing, c)
		assert.Equal(t, r.Health, instance.Use[0].Health, c)
		var problem string
		for _, p := range r.Problems {
			problem += p.Summary
		}
		assert.Equal(t, c.problem, problem, c)
	}
}

func TestNoCapacityIsNotACapacityOfZero(t *testing.T) {
	text, err := json.Marshal([]Use{
		useOf(usage.Level{Key: "cpu", Used: 3, Capacity: rules.Unset}, true),
		useOf(usage.Level{Key: "disk"}, true),
	})
	require.NoError(t, err)
	assert.JSONEq(t, `[{"key":"cpu","used":3,"capacity":null},{"key":"disk","used":0,"capacity":0}]`, string(text))
}

func TestThousandsOfShortagesAreOneProblem(t *testing.T) {
	var shortages []admin.Shortage
	for i := range 3000 {
		partition := fmt.Sprint("db_", i)
		shortages = append(shortages,
			admin.Shortage{Partition: partition, Instance: "a", Key: "cpu", Lacks: 1},
			admin.Shortage{Partition: partition, Instance: "b", Key: "disk", Lacks: int64(i), Waits: i == 2998})
	}
	p := noRoom("db", shortages)
	assert.Equal(t, "db has 3000 partitions with a replica that does not fit, for lack of cpu and disk", p.Summary)
	require.Len(t, p.Examples, maxExamples)
	assert.Equal(t, "db_2999 lacks 2999 of disk on b, which comes nearest", p.Examples[0])
	assert.Equal(t, "db_2998 lacks 2998 of disk on b, where it waits for room", p.Examples[1])
}
