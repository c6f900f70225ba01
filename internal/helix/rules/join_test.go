package rules_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

func TestCheckAutoJoin(t *testing.T) {
	type fields = map[string]string
	const aware = "TOPOLOGY_AWARE_ENABLED"
	var (
		zoneIDs = fields{aware: "true"}
		levels  = fields{aware: "true", "TOPOLOGY": "/rack/host"}
		racks   = fields{aware: "true", "TOPOLOGY": "/rack/host", "FAULT_ZONE_TYPE": "rack"}
		padded  = fields{aware: "true", "TOPOLOGY": "/rack/host", "FAULT_ZONE_TYPE": " rack "}
	)
	for name, c := range map[string]struct {
		cluster, instance fields
		want              error
	}{
		"closed cluster":         {fields{"allowParticipantAutoJoin": "false"}, nil, helix.ErrNotFound},
		"no topology":            {nil, nil, nil},
		"topology switched off":  {fields{"TOPOLOGY": "/rack/host"}, nil, nil},
		"zone id":                {zoneIDs, fields{"HELIX_ZONE_ID": "a"}, nil},
		"domain for a zone id":   {zoneIDs, fields{"DOMAIN": "zone=a"}, helix.ErrInvalid},
		"levels and a domain":    {levels, fields{"DOMAIN": "host=h"}, nil},
		"levels and no domain":   {levels, fields{"HELIX_ZONE_ID": "a"}, helix.ErrInvalid},
		"in a fault zone":        {racks, fields{"DOMAIN": "rack=7"}, nil},
		"in no fault zone":       {racks, fields{"DOMAIN": "host=h"}, helix.ErrInvalid},
		"malformed domain":       {racks, fields{"DOMAIN": "rack"}, helix.ErrInvalid},
		"spaces round zone type": {padded, fields{"DOMAIN": "rack=7"}, nil},
	} {
		clusterConfig := helix.NewRecord("demo")
		clusterConfig.Simple["allowParticipantAutoJoin"] = "true"
		maps.Copy(clusterConfig.Simple, c.cluster)
		cluster, err := rules.ParseCluster(clusterConfig)
		require.NoError(t, err, name)
		record := instanceconfig.New("a_1")
		maps.Copy(record.Simple, c.instance)
		config := instanceconfig.Parse(record)

		assert.ErrorIs(t, cluster.CheckAutoJoin(config), c.want, name)
		if c.want == nil {
			_, err := cluster.Topology.Zone(config)
			assert.NoError(t, err, "%s: whoever may join can be placed", name)
		}
	}
}
