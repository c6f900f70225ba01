package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsAggregation(t *testing.T) {
	for _, name := range []string{
		"count", "distinctcounthllmv", "percentile", "percentile95", "percentilemv", "percentilerawtdigest99mv",
		"percentilesmarttdigest",
	} {
		assert.True(t, IsAggregation(name), name)
	}
	for _, name := range []string{"", "plus", "distinct", "percentiles", "percentile9est", "percentilesmarttdigest9"} {
		assert.False(t, IsAggregation(name), name)
	}
}
