package capability_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/testenv"
)

var invalidNeeds = []capability.Capability{
	need(0),
	need(-1),
	need(math.MaxInt32 + 1),
	{Name: "", Revision: 1},
	{Name: " ", Revision: 1},
	{Name: feature + " ", Revision: 1},
	{Name: "pinotVersion", Revision: 1},
}

func TestInvalidNeedIsNeverMet(t *testing.T) {
	env := testenv.New(t, "empty-cluster")
	advertised := map[string]string{feature: "3", "": "3", " ": "3", feature + " ": "3", "pinotVersion": "3"}
	env.Write(configs, javaConfig("a", "3", advertised))
	tracker, minimum := track(t, env.Cluster)
	minimum(3)
	reading := tracker.Readings()[0]
	for _, invalid := range invalidNeeds {
		assert.ErrorIs(t, tracker.Check(invalid, need(1)), helix.ErrInvalid, invalid)
		assert.ErrorIs(t, tracker.Check(need(4), invalid), helix.ErrInvalid, "no upgrade will meet %q", invalid)
		assert.ErrorIs(t, tracker.Wait(testenv.Context(t), invalid), helix.ErrInvalid, invalid)
		assert.False(t, reading.Supports("a", invalid), invalid)
		assert.Empty(t, reading.Capable([]string{"a"}, invalid), invalid)
		assert.NotEmpty(t, reading.Blockers(invalid), invalid)
	}
}

func TestInvalidCapabilityCannotBeDeclaredRequiredOrHeld(t *testing.T) {
	env, ctx := testenv.New(t, "empty-cluster"), testenv.Context(t)
	operator := admin.New(env.Cluster)
	for _, invalid := range invalidNeeds {
		_, err := capability.NewRegistry([]capability.Capability{invalid}, capability.WithBuildVersion("1"))
		assert.ErrorIs(t, err, helix.ErrInvalid, invalid)
		err = operator.AddResource(ctx, "db", "OnlineOffline", helix.FullAuto, admin.WithRequiredCapabilities(invalid))
		assert.ErrorIs(t, err, helix.ErrInvalid, invalid)
		if invalid != need(0) { // A hold may be at 0.
			assert.ErrorIs(t, operator.SetHold(ctx, invalid.Name, invalid.Revision, ""), helix.ErrInvalid, invalid)
		}
	}
}
