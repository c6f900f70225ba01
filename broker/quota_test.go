package broker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

func limitedTo(perSecond float64, brokers ...string) table {
	config := &pinot.TableConfig{Query: pinot.QuerySettings{QueriesPerSecond: perSecond}}
	d := routing.Description{Name: "logs", Tables: []routing.TableDescription{{Name: "logs_OFFLINE", Config: config}}}
	for _, id := range brokers {
		d.Brokers = append(d.Brokers, routing.Broker{Instance: id})
	}
	return table{d}
}

// admitted offers a thousand queries a second, and counts those admitted in the second second.
func admitted(m *meter, quotas []quota, from time.Time) (n int) {
	for ms := range 2000 {
		if m.admit(quotas, from.Add(time.Duration(ms)*time.Millisecond)) == nil && ms >= 1000 {
			n++
		}
	}
	return n
}

func TestBrokersShareAQuota(t *testing.T) {
	var m meter
	now := time.Now()
	for i, c := range []struct {
		brokers []string
		want    int
	}{
		{nil, 120},
		{[]string{"me"}, 120},
		{[]string{"me", "java"}, 60},
		{[]string{"java1", "java2"}, 40},
	} {
		quotas := limitedTo(120, c.brokers...).quotas("me", "")
		assert.InDelta(t, c.want, admitted(&m, quotas, now.Add(time.Duration(2*i)*time.Second)), 1, c.brokers)
	}
}

func TestARefusedQueryUsesUpNoOtherQuota(t *testing.T) {
	var m meter
	now := time.Now()
	wide := quota{quotaOwner{kind: "database"}, 2}
	narrow := quota{quotaOwner{kind: "table"}, 1}
	require.NoError(t, m.admit([]quota{wide, narrow}, now))
	require.Error(t, m.admit([]quota{wide, narrow}, now))
	require.NoError(t, m.admit([]quota{wide}, now))
	require.Error(t, m.admit([]quota{wide}, now))

	require.NoError(t, m.admit([]quota{wide}, now.Add(time.Minute)))
	assert.Len(t, m.buckets, 1, "an idle bucket is kept")
}

func TestQueriesShareTheBrokersMemory(t *testing.T) {
	pool := &memoryPool{limit: 100}
	first, second := pool.open(80), pool.open(80)
	require.NoError(t, first.reserve(70))
	require.ErrorContains(t, first.reserve(11), "80 bytes")
	require.ErrorContains(t, second.reserve(31), "100 bytes")
	require.NoError(t, second.reserve(30))
	first.release()
	require.NoError(t, second.reserve(50))
}

func TestAQueryThatBeganEarlierRefillsNoQuota(t *testing.T) {
	var m meter
	now := time.Now()
	quotas := []quota{{quotaOwner{kind: "table"}, 2}}
	require.NoError(t, m.admit(quotas, now))
	require.NoError(t, m.admit(quotas, now.Add(-time.Second)))
	require.Error(t, m.admit(quotas, now))
}
