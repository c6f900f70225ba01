package instanceconfig_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
)

func TestCapacityEditsGoKeyByKey(t *testing.T) {
	type byKey = map[string]int
	r := instanceconfig.New("a_1")
	leaves := func(edit instanceconfig.Edit, want byKey) {
		t.Helper()
		require.NoError(t, instanceconfig.Apply(r, edit, edit))
		got, err := instanceconfig.Parse(r).Capacity()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	leaves(instanceconfig.Capacity(byKey{"disk": 1}), byKey{"disk": 1})
	leaves(instanceconfig.SeedCapacity(byKey{"DISK": 2, "CPU": 0}), byKey{"disk": 1, "CPU": 0})
	leaves(instanceconfig.Capacity(byKey{"DISK": 3}), byKey{"DISK": 3, "CPU": 0})
	leaves(instanceconfig.RemoveCapacity("disk", "CPU"), byKey{})
	require.Equal(t, instanceconfig.New("a_1"), r)

	for _, bad := range []byKey{{"": 1}, {"DISK ": 1}, {"DISK": -1}, {"DISK": 1, "disk": 1}} {
		require.ErrorIs(t, instanceconfig.Capacity(bad)(r), helix.ErrInvalid, bad)
		require.ErrorIs(t, instanceconfig.SeedCapacity(bad)(r), helix.ErrInvalid, bad)
	}
	r.SetEntry("INSTANCE_CAPACITY_MAP", "DISK", " 7 ")
	leaves(instanceconfig.RemoveCapacity("CPU"), byKey{"DISK": 7})
	r.SetEntry("INSTANCE_CAPACITY_MAP", "DISK", "2147483648")
	_, err := instanceconfig.Parse(r).Capacity()
	require.ErrorIs(t, err, helix.ErrBadRecord)
}
