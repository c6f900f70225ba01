package statuspage_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/testkit/testenv"
)

func (s *site) edit(path helix.Path, change func(*helix.Record)) {
	require.NoError(s.t, s.Helix().Store().Upsert(testenv.Context(s.t), path, func(r *helix.Record) error {
		change(r)
		return nil
	}))
}

// weigh gives each of three servers 4,000 of disk and 4 of another key to hold. Of disk, the
// first has room to spare, the second has too little and the third states none.
func (s *site) weigh(key string) {
	s.addResource("orders", 4)
	s.edit(layout.ClusterConfigs.Child(s.Helix().Name()), func(r *helix.Record) {
		r.Lists[field.CapacityKeys] = []string{"disk", key}
		r.SetEntry(field.DefaultCapacity, key, "16")
		r.SetEntry(field.DefaultWeight, key, "1")
	})
	for i, disk := range []string{"10000", "3200"} {
		s.edit(layout.InstanceConfigs.Child(s.id(i)), func(r *helix.Record) {
			r.SetEntry(field.Capacity, "disk", disk)
		})
	}
	s.edit(layout.ResourceConfigs.Child("orders"), func(r *helix.Record) {
		r.SetEntry(field.PartitionWeights, field.OtherPartitions, `{"disk":1000}`)
	})
}

func TestUseIsShownOnlyWithCapacityKeys(t *testing.T) {
	s := newSite(t, "east", 3)
	page := s.page()
	assert.NotContains(t, await(t, page, "", "Nothing is wrong"), "Capacity")

	s.weigh("cpu")
	text := await(t, page, "",
		s.id(0)+" cpu 4 of 16 25% disk 4,000 of 10,000 40%",
		s.id(1)+" cpu 4 of 16 25% disk 4,000 of 3,200 125%, over by 800",
		s.id(2)+" cpu 4 of 16 25% disk 4,000 used no capacity stated",
		s.id(1)+" is over its capacity by 800 of disk (4000 of 3200)",
		s.id(2)+" has no capacity stated for disk")
	_, uses, _ := strings.Cut(text, "the fullest first ")
	assert.Regexp(t, "^"+s.id(1)+".*"+s.id(2)+".*"+s.id(0), uses)

	require.NoError(t, s.servers[s.id(0)].Close())
	await(t, page, "", "disk 0 of 10,000 offline")
}
