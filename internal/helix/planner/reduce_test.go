package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/planner"
	"github.com/strand/strand/internal/helix/rules"
)

func TestEachReductionKeepsAPartOfTheLastAndTheTopState(t *testing.T) {
	worth := planner.WorthIn(&planner.Resource{Model: helix.MasterSlave()})
	whole := map[string]string{"a": "SLAVE", "b": "ERROR", "c": "MASTER", "d": "OFFLINE", "e": "SLAVE"}
	for i := range 50 {
		last := whole
		for r := planner.Reduction(0); !r.Last(); r++ {
			next := r + 1
			entry := next.Entry(fmt.Sprint("db_", i), whole, worth)
			assert.Subset(t, last, entry)
			assert.NotContains(t, entry, "b")
			assert.NotContains(t, entry, "d")
			if entry != nil || next.Mark() != rules.WithoutPartitions {
				assert.Equal(t, "MASTER", entry["c"])
			}
			last = entry
		}
		assert.Empty(t, last)
	}
}
