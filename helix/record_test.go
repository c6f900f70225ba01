package helix_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/internal/testkit/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRewritingARecordedRecordLosesNothing(t *testing.T) {
	records := 0
	for _, tree := range recorded.Names() {
		for _, node := range recorded.Nodes(tree) {
			if len(node.Data) == 0 {
				continue
			}
			r, err := helix.ParseRecord(node.Data)
			require.NoError(t, err, "%s in %s", node.Path, tree)
			rewritten, err := r.Clone().MarshalJSON()
			require.NoError(t, err)
			require.JSONEq(t, string(gunzipped(t, node.Data)), string(rewritten), "%s in %s", node.Path, tree)
			records++
		}
	}
	require.Greater(t, records, 400)
}

func gunzipped(t *testing.T, data []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	plain, err := io.ReadAll(r)
	require.NoError(t, err)
	return plain
}

var rewrites = map[string]struct{ stored, rewritten string }{
	"missing containers": {`{"id":"a"}`, `{"id":"a","simpleFields":{},"mapFields":{},"listFields":{}}`},
	"nulls at every depth": {
		`{"id":null,"simpleFields":{"a":null},"mapFields":{"m":null,"n":{"k":null}},` +
			`"listFields":{"l":null,"k":[null,"x"]},"rawPayload":null}`,
		`{"id":"","simpleFields":{},"mapFields":{"m":{},"n":{}},"listFields":{"k":["x"],"l":[]}}`,
	},
	"scalars as text": {
		`{"id":"a","simpleFields":{"n":1.50,"b":true,"e":"\u00e9\n"},"mapFields":null}`,
		`{"id":"a","simpleFields":{"b":"true","e":"é\n","n":"1.50"},"mapFields":{},"listFields":{}}`,
	},
	"unknown members and payload": {
		`{"future":{"x":[1,null]},"id":"a","rawPayload":"AAEC"}`,
		`{"id":"a","simpleFields":{},"mapFields":{},"listFields":{},"rawPayload":"AAEC","future":{"x":[1,null]}}`,
	},
	"bounded lists": {
		`{"id":"a","simpleFields":{"listField.bound":"1"},"listFields":{"l":["x","y"]}}`,
		`{"id":"a","simpleFields":{"listField.bound":"1"},"mapFields":{},"listFields":{"l":["x"]}}`,
	},
}

func TestRewrite(t *testing.T) {
	for name, c := range rewrites {
		t.Run(name, func(t *testing.T) {
			var r helix.Record
			require.NoError(t, json.Unmarshal([]byte(c.stored), &r))
			rewritten, err := r.MarshalJSON()
			require.NoError(t, err)
			require.Equal(t, c.rewritten, string(rewritten))
		})
	}
}

func TestBadRecordsSayWhatIsWrong(t *testing.T) {
	packed := testenv.Gzip([]byte(`{"id":"a"}`))
	for data, want := range map[string]string{
		"":                             "empty",
		"null":                         "null",
		"[]":                           "want an object",
		`{"id":"a"`:                    "EOF",
		`{"id":"a"}{}`:                 "data follows",
		`{"simpleFields":{"a":{}}}`:    `want a string at "/simpleFields/a"`,
		`{"listFields":{"a":"b"}}`:     `want a list at "/listFields/a"`,
		`{"rawPayload":"!"}`:           "rawPayload",
		"\x1f\x8b":                     "EOF",
		string(packed[:len(packed)-9]): "bad record",
		string(testenv.Gzip(make([]byte, 4096))) + string(packed): "longer than its trailer",
		`{"x":` + strings.Repeat("[", 1e6):                        "depth",
	} {
		_, err := helix.ParseRecord([]byte(data))
		require.ErrorIs(t, err, helix.ErrBadRecord, want)
		require.ErrorContains(t, err, want)
		require.Less(t, len(err.Error()), 500, want)
	}
}

func TestSetEntryOnARecordLiteral(t *testing.T) {
	r := &helix.Record{ID: "db"}
	r.SetEntry("db_0", "a", helix.Master)
	require.Equal(t, helix.Master, r.Maps["db_0"]["a"])
}

func TestTextThatIsNotUTF8IsNotWritten(t *testing.T) {
	_, err := helix.NewRecord("\xff").MarshalJSON()
	require.ErrorIs(t, err, helix.ErrInvalid)
}

func TestViewIsSortedAndKeepsTheLastOfARepeat(t *testing.T) {
	view, err := helix.ParseView([]byte(`{"id":"db","mapFields":{
		"p2":{"x":"ONLINE"}, "p1":{"b":"SLAVE","a":"MASTER","b":"ERROR","c":null}, "p2":{"y":"ONLINE"}, "p0":null}}`))
	require.NoError(t, err)

	var listed []string
	for partition, replicas := range view.All() {
		listed = append(listed, partition+":")
		for instance, state := range replicas.All() {
			listed = append(listed, instance+"="+state)
		}
	}
	require.Equal(t, []string{"p0:", "p1:", "a=MASTER", "b=ERROR", "p2:", "y=ONLINE"}, listed)
	require.Equal(t, "ERROR", view.Replicas("p1").State("b"))
	require.Zero(t, view.Replicas("p3").Len())
	require.Zero(t, (*helix.View)(nil).Replicas("p1").Len())
}

func TestIdealStateMode(t *testing.T) {
	for fields, want := range map[string]helix.Mode{
		``:                                    helix.SemiAuto,
		`"IDEAL_STATE_MODE":"AUTO_REBALANCE"`: helix.FullAuto,
		`"REBALANCE_MODE":"NONE","IDEAL_STATE_MODE":"CUSTOMIZED"`: helix.Customized,
		`"REBALANCE_MODE":"TASK","IDEAL_STATE_MODE":"AUTO"`:       helix.Task,
	} {
		stored := `{"simpleFields":{` + fields + `},"mapFields":{"m":{}},"listFields":{"l":[]}}`
		ideal, err := helix.ParseIdealState([]byte(stored))
		require.NoError(t, err)
		require.Equal(t, want, ideal.Mode(), fields)
		require.Equal(t, want == helix.Customized, ideal.Partitions()[0] == "m", fields)
	}
}

// FuzzRecord holds the typed readers to the general one, and a rewrite to its source.
func FuzzRecord(f *testing.F) {
	for _, c := range rewrites {
		f.Add([]byte(c.stored))
		f.Add(testenv.Gzip([]byte(c.stored)))
	}
	for _, node := range recorded.Nodes("master-slave-semi-auto") {
		if dir := path.Dir(node.Path); dir == "/demo/EXTERNALVIEW" || strings.Contains(dir, "CURRENTSTATES/") {
			f.Add(node.Data)
		}
	}
	f.Add([]byte(`{"mapFields":{"p":{"CURRENT_STATE":"A"},"p":{},"q":{"i":"A","i":null}},"mapFields":{"r":{}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		stored := string(data)
		r, err := helix.ParseRecord(data)
		require.Equal(t, stored, string(data))
		view, viewErr := helix.ParseView(data)
		current, currentErr := helix.ParseCurrentState(data)
		if err != nil {
			require.ErrorIs(t, viewErr, helix.ErrBadRecord)
			require.ErrorIs(t, currentErr, helix.ErrBadRecord)
			return
		}
		require.NoError(t, viewErr)
		require.NoError(t, currentErr)
		require.True(t, maps.EqualFunc(r.Maps, view.Record().Maps, maps.Equal))
		for partition, entries := range r.Maps {
			require.Len(t, entries, view.Replicas(partition).Len())
			require.Equal(t, entries["CURRENT_STATE"], current.State(partition))
		}

		delete(r.Simple, "listField.bound")
		rewritten, err := r.MarshalJSON()
		require.NoError(t, err)
		again, err := helix.ParseRecord(rewritten)
		require.NoError(t, err)
		require.True(t, r.Equal(again))
	})
}

func TestRecordHeldByValueHasJavasForm(t *testing.T) {
	data, err := json.Marshal(map[string]helix.Record{"a": {ID: "a"}})
	require.NoError(t, err)
	require.JSONEq(t, `{"a":{"id":"a","simpleFields":{},"mapFields":{},"listFields":{}}}`, string(data))
}
