package rules_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules"
)

const (
	throttles    = "STATE_TRANSITION_THROTTLE_CONFIGS"
	twoAtATime   = `{"THROTTLE_SCOPE":"INSTANCE","MAX_PARTITION_IN_TRANSITION":"2","REBALANCE_TYPE":"ANY"}`
	nineToSpread = `{"THROTTLE_SCOPE":"CLUSTER","MAX_PARTITION_IN_TRANSITION":"9","REBALANCE_TYPE":"LOAD_BALANCE"}`
)

// holding returns a record with one simple field, which is written NAME=VALUE.
func holding(pair string) *helix.Record {
	r := helix.NewRecord("r")
	name, value, _ := strings.Cut(pair, "=")
	r.Simple[name] = value
	return r
}

func normalized(t *testing.T, kind rules.RecordKind, pair string) *helix.Record {
	t.Helper()
	r := holding(pair)
	require.NoError(t, rules.Normalize(kind, nil, r), pair)
	require.Empty(t, rules.BadValues(kind, nil, r), pair)
	return r
}

func TestWhatPeopleTypeIsStoredAsJavaReadsIt(t *testing.T) {
	for kind, pairs := range map[rules.RecordKind]map[string]string{
		rules.ClusterConfig: {
			"DELAY_REBALANCE_TIME=10m":                      "DELAY_REBALANCE_TIME=600000",
			" delay-rebalance-time = 1H 30 min\r":           "DELAY_REBALANCE_TIME=5400000",
			"DELAY_REBALANCE_TIME=1.1 days":                 "DELAY_REBALANCE_TIME=95040000",
			"DELAY_REBALANCE_TIME=9223372036854775807":      "DELAY_REBALANCE_TIME=9223372036854775807",
			"DELAY_REBALANCE_TIME=-1":                       "DELAY_REBALANCE_TIME=-1",
			"ALLOWPARTICIPANTAUTOJOIN=Yes":                  "allowParticipantAutoJoin=true",
			"P2P_MESSAGE_ENABLED=off":                       "P2P_MESSAGE_ENABLED=false",
			"MAX_OFFLINE_INSTANCES_ALLOWED= 02 ":            "MAX_OFFLINE_INSTANCES_ALLOWED=2",
			"LAST_ON_DEMAND_REBALANCE_TIMESTAMP=1970-01-02": "LAST_ON_DEMAND_REBALANCE_TIMESTAMP=86400000",
			"custom:DELAY_REBALANCE_TIM=10m":                "DELAY_REBALANCE_TIM=10m",
			"custom:timeout=soon":                           "timeout=soon",
			"custom:DELAY_REBALANCE_TIME=1s":                "DELAY_REBALANCE_TIME=1000",
			"owner= Sales ":                                 "owner= Sales ",
		},
		rules.IdealState: {
			"rebalance_mode=semi-auto":                     "REBALANCE_MODE=SEMI_AUTO",
			"REPLICAS=any_liveinstance":                    "REPLICAS=ANY_LIVEINSTANCE",
			"OFFLINE-SLAVE_timeout=2s":                     "OFFLINE-SLAVE_TIMEOUT=2000",
			"REBALANCE_STRATEGY=crushEdRebalanceStrategy":  helixStrategy + "CrushEdRebalanceStrategy",
			"REBALANCE_STRATEGY=com.example.CrushStrategy": "REBALANCE_STRATEGY=com.example.CrushStrategy",
		},
		rules.InstanceConfig: {
			"helix_enabled=no": "HELIX_ENABLED=false", "domain=zone=a": "DOMAIN=zone=a",
			"HELIX_PORT= 080": "HELIX_PORT=80",
		},
	} {
		for typed, stored := range pairs {
			assert.Equal(t, holding(stored), normalized(t, kind, typed), typed)
		}
	}
}

func TestListsAndMapsAreTypedOnOneLine(t *testing.T) {
	for _, typed := range []string{
		"instance=2,cluster:load_balance=9",
		" Instance:ANY = 2 , CLUSTER:load=9, ",
		twoAtATime + "," + nineToSpread,
		`[{"throttle_scope":"instance","MAX_PARTITION_IN_TRANSITION":2}, ` + strconv.Quote(nineToSpread) + "]",
	} {
		r := normalized(t, rules.ClusterConfig, throttles+"="+typed)
		assert.Empty(t, r.Simple, typed)
		assert.Equal(t, []string{twoAtATime, nineToSpread}, r.Lists[throttles], typed)
	}
	for _, typed := range []string{"OFFLINE-SLAVE=1m, *.*=5", `{"OFFLINE.SLAVE":"1m","*.*":5}`} {
		timeouts := normalized(t, rules.ClusterConfig, "TIMEOUT="+typed).Maps["TIMEOUT"]
		assert.Equal(t, map[string]string{"OFFLINE.SLAVE": "60000", "*.*": "5"}, timeouts, typed)
	}
	r := normalized(t, rules.ClusterConfig, "REBALANCE_PREFERENCE=evenness=1,less-movement=2")
	assert.Equal(t, map[string]string{"EVENNESS": "1", "LESS_MOVEMENT": "2"}, r.Maps["REBALANCE_PREFERENCE"])
}

func TestTheRestIsRefusedWithTheNearestSpelling(t *testing.T) {
	for kind, pairs := range map[rules.RecordKind]map[string]string{
		rules.ClusterConfig: {
			"DELAY_REBALANCE_TIM=10m":                        "DELAY_REBALANCE_TIME",
			"MAX_OFFLINE_INSTANCES=2":                        "MAX_OFFLINE_INSTANCES_ALLOWED",
			"REBALANCE_DELAY=10m":                            "DELAY_REBALANCE_TIME",
			"delay=10m":                                      "DELAY_REBALANCE_TIME",
			"autoJoin=yes":                                   "allowParticipantAutoJoin",
			"THROTTLE=instance=2":                            throttles,
			"TOPOLOGY=zone, host":                            "/zone/host",
			"TOPOLOGY=zone=a,host=b":                         "/zone/host",
			"MIN_ACTIVE_REPLICAS=1":                          "",
			"DELAY_REBALANCE_TIME=soon":                      "",
			"DELAY_REBALANCE_TIME=10m5":                      "",
			"DELAY_REBALANCE_TIME=-5":                        "",
			"DELAY_REBALANCE_TIME=0.5ms":                     "",
			"DELAY_REBALANCE_TIME=99999999999999d":           "",
			"TOPOLOGY_AWARE_ENABLED=ture":                    "true",
			"MAX_OFFLINE_INSTANCES_ALLOWED=10%":              "",
			"MAX_OFFLINE_INSTANCES_ALLOWED=3000000000":       "",
			"TIMEOUT=*.*=30d":                                "",
			"TIMEOUT=*.*=1s,*.*=2s":                          "",
			"TIMEOUT=A.B=1s,A-B=2s":                          "",
			"REBALANCE_PREFERENCE=EVENESS=1,LESS_MOVEMENT=2": "EVENNESS",
			"REBALANCE_PREFERENCE=EVENNESS=1":                "",
			throttles + "=instance=2,Instance:any=3":         "",
			"TIMEOUT=10m":                                    "",
			throttles + "=4":                                 "",
			throttles + "=instance=few":                      "",
			throttles + "=intsance=2":                        "INSTANCE",
			throttles + "=cluster:laod_balance=2":            "LOAD_BALANCE",
			throttles + `={"THROTLE_SCOPE":"CLUSTER"}`:       "THROTTLE_SCOPE",
			throttles + `={"THROTTLE_SCOPE":`:                "",
		},
		rules.IdealState: {
			"REBALANCE_MODE=FULL_ATUO":                   "FULL_AUTO",
			"DELAY_REBALANCE_TIME=10m":                   "REBALANCE_DELAY",
			"delay=10m":                                  "REBALANCE_DELAY",
			"TIMEOUT=5m":                                 "FROM-TO_TIMEOUT",
			"min-active=1":                               "MIN_ACTIVE_REPLICAS",
			"warm_up=yes":                                "STRAND_WARM_UP",
			"STRAND_STORAGE=locl":                        "LOCAL",
			"STRAND_REQUIRED_CAPABILITIES=JOIN":          "",
			"REBALANCE_STRATEGY=CrushRebalanceStrategie": "CrushRebalanceStrategy",
			helixStrategy + "CrushRebalanceStrategie":    "CrushRebalanceStrategy",
		},
		rules.InstanceConfig: {
			"DOMAIN=zone": "", "HELIX_ENABLE=false": "HELIX_ENABLED",
			"HELIX_PORT=abc": "", "HELIX_PORT=0": "", "HELIX_PORT=-1": "", "HELIX_PORT=65536": "",
		},
	} {
		for typed, nearest := range pairs {
			err := rules.Normalize(kind, nil, holding(typed))
			require.ErrorIs(t, err, helix.ErrInvalid, typed)
			var refusal *rules.SettingError
			require.ErrorAs(t, err, &refusal, typed)
			name, _, _ := strings.Cut(typed, "=")
			want := &rules.SettingError{Kind: kind, Record: "r", Field: name, Reason: refusal.Reason, Nearest: nearest}
			if typed == "TIMEOUT=*.*=30d" {
				want.Entry = "*.*"
			}
			assert.Equal(t, want, refusal, typed)
		}
	}
}

func TestOneSettingInTwoSpellingsIsRefused(t *testing.T) {
	err := rules.Normalize(rules.ClusterConfig, nil, record("DELAY_REBALANCE_TIME=1s delay_rebalance_time=2s"))
	require.ErrorContains(t, err, "is the same setting")
}

func TestTheFieldsOfPinotAndOfApplicationsAreNoMisspellings(t *testing.T) {
	for _, kind := range rules.RecordKinds() {
		for _, name := range []string{
			"grpcPort", "adminPort", "queryServerPort", "queryMailboxPort", "nettyTlsPort", "pool", "tag",
			"enable.case.insensitive", "default.hyperloglog.log2m", "pinot.broker.enable.query.limit.override",
			"owner", "region", "version", "priority", "PRIORITY", "description",
		} {
			assert.Equal(t, holding(name+"=x"), normalized(t, kind, name+"=x"))
		}
	}
}

func TestOnlyWhatAChangeTouchesIsRefused(t *testing.T) {
	stored := record("DELAY_REBALANCE_TIME=soon DELAY_REBALANCE_TIM=1 " + throttles + "=instance=2")
	stored.SetEntry("TIMEOUT", "*.*", "never")
	require.Len(t, rules.BadValues(rules.ClusterConfig, nil, stored), 3)

	after := stored.Clone()
	after.Simple["DELAY_REBALANCE_TIM"] = "2"
	after.SetEntry("TIMEOUT", "*.SLAVE", "1s")
	require.NoError(t, rules.Normalize(rules.ClusterConfig, stored, after))
	require.Empty(t, rules.BadValues(rules.ClusterConfig, stored, after))
	require.Equal(t, map[string]string{"*.*": "never", "*.SLAVE": "1000"}, after.Maps["TIMEOUT"])

	// Typing the same text again repairs a field, and a blank removes one of any shape.
	require.NoError(t, rules.SetField(rules.ClusterConfig, after, throttles, "instance=2"))
	for _, name := range []string{"timeout", "delay_rebalance_time", "DELAY_REBALANCE_TIM"} {
		require.NoError(t, rules.SetField(rules.ClusterConfig, after, name, ""))
	}
	want := helix.NewRecord(after.ID)
	want.Lists[throttles] = []string{twoAtATime}
	require.Equal(t, want, after)
	require.ErrorIs(t, rules.SetField(rules.ClusterConfig, after, "DELAY_REBALANCE_TIM", ""), helix.ErrInvalid)
}

func TestAStoredValueIsBadOnlyIfItsReaderPassesOverIt(t *testing.T) {
	for stored, bad := range map[string]bool{
		"HELIX_ENABLED=TRUE": false, "REPLICAS=03": false, "REBALANCE_DELAY=": false, "STRAND_STORAGE=local": false,
		"REBALANCE_STRATEGY=default": false, "rebalance_delay=10m": false,

		"HELIX_ENABLED=no": true, "REPLICAS= 3": true, "REBALANCE_DELAY=10m": true, "REBALANCE_MODE=full_auto": true,
		"REBALANCE_STRATEGY=CrushRebalanceStrategy": true,
	} {
		assert.Equal(t, bad, len(rules.BadValues(rules.IdealState, nil, holding(stored))) > 0, stored)
	}
}

func TestStoredEntriesThatJavaPassesOverAreBadAndBlockNothing(t *testing.T) {
	stored := helix.NewRecord("r")
	stored.Lists[throttles] = []string{twoAtATime, strings.Replace(twoAtATime, "2", "3", 1)}
	stored.SetEntry("REBALANCE_PREFERENCE", "evenness", "1")
	require.Len(t, rules.BadValues(rules.ClusterConfig, nil, stored), 2)

	after := stored.Clone()
	after.Lists[throttles] = append(after.Lists[throttles], nineToSpread)
	after.SetEntry("REBALANCE_PREFERENCE", "FORCE_BASELINE_CONVERGE", "1")
	require.NoError(t, rules.Normalize(rules.ClusterConfig, stored, after))
	require.Empty(t, rules.BadValues(rules.ClusterConfig, stored, after))

	after.Lists[throttles] = append(after.Lists[throttles], "cluster:load=1")
	require.ErrorContains(t, rules.Normalize(rules.ClusterConfig, stored, after), "cluster:load_balance is given twice")
}

func TestThePortThatComesFromAnIDIsNeverBad(t *testing.T) {
	for _, id := range []string{"a", "a_", "a_0", "west_a", "a_7001", "a_20260101"} {
		config := instanceconfig.New(id)
		assert.Empty(t, rules.BadValues(rules.InstanceConfig, nil, config), id)
		config.Simple["HELIX_PORT"] = "abc"
		assert.Len(t, rules.BadValues(rules.InstanceConfig, nil, config), 1, id)
	}
}

func TestReadableHasUnits(t *testing.T) {
	stored := record("DELAY_REBALANCE_TIME=5400000 LAST_ON_DEMAND_REBALANCE_TIMESTAMP=86400001 topology=mine")
	stored.Lists[throttles] = []string{twoAtATime, nineToSpread}
	want := record("DELAY_REBALANCE_TIME=1h30m LAST_ON_DEMAND_REBALANCE_TIMESTAMP=1970-01-02T00:00:00.001Z " +
		"custom:topology=mine")
	want.Lists[throttles] = []string{"instance=2", "cluster:load_balance=9"}
	require.Equal(t, want, rules.Readable(rules.ClusterConfig, stored))
}

// A readable record becomes the stored one again: over that one whatever it holds, and from nothing if it
// holds only what Normalize would have stored.
func TestNormalizeUndoesReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for _, kind := range rules.RecordKinds() {
		for s := range rules.Settings(kind) {
			for range 30 {
				number := strconv.FormatInt(random.Int64()>>random.IntN(63), 10)
				value := pick(number, number, "0", "-1", "", "true", "TRUE", "10m", " a", "a=b", twoAtATime)
				name := pick(s.Name, s.Name, s.Name, strings.ToLower(s.Name), s.Name+"S", "custom:"+s.Name)
				stored := helix.NewRecord("r")
				switch rules.Shape(pick(string(s.Shape), string(s.Shape), string(rules.SimpleField))) {
				case rules.ListField:
					stored.Lists[name] = []string{value}
				case rules.MapField:
					stored.SetEntry(name, "A.B", value)
				default:
					stored.Simple[name] = value
				}
				again := rules.Readable(kind, stored)
				require.NoError(t, rules.Normalize(kind, stored, again), stored)
				require.Equal(t, stored, again)

				if rules.Normalize(kind, nil, stored) == nil {
					anew := rules.Readable(kind, stored)
					require.NoError(t, rules.Normalize(kind, nil, anew), stored)
					require.Equal(t, stored, anew)
				}
			}
		}
	}
}
