package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/examples/internal/logs"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func writeLog(t *testing.T, lines ...string) string {
	path := filepath.Join(t.TempDir(), "app.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\r\n")), 0o600))
	return path
}

// onZooKeeper has both clusters share a server that holds someone else's data, and
// checks that this is all that it holds in the end.
func onZooKeeper(t *testing.T) (options, *helixtest.Server) {
	zk := helixtest.NewServer(t)
	zk.Put("/east/theirs", []byte("kept"))
	before := zk.Children("/")
	t.Cleanup(func() {
		assert.Equal(t, before, zk.Children("/"))
		assert.Equal(t, []string{"theirs"}, zk.Children("/east"))
	})
	return options{east: siteOptions{zk: zk.Addr()}, west: siteOptions{zk: zk.Addr()}, timeout: time.Minute}, zk
}

// A cue acts when the program prints some text.
type cue struct {
	text string
	act  func()
}

func (c cue) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(c.text)) {
		c.act()
	}
	return len(p), nil
}

func TestSample(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), options{timeout: time.Minute}, &out))
	assert.Regexp(t, `(?s)1\. .*Whole: 60 lines from east\.`+
		`.*2\. .*Whole: 60 lines from east, 48 lines from west\.`+
		`.*3\. .*Refused.*west +Server_2 +1\.0\.0`+
		`.*4\. .*Shuffled between east/Server_1, east/Server_2, west/Server_1, west/Server_2\.`+
		`.*5\. .*PARTIAL: 60 lines from east, west is unavailable\..*Missing: west/logs_0, `+
		`.*6\. .*Whole: 60 lines from east, 48 lines from west\.`, out.String())
}

func TestOwnLogsAndZooKeeper(t *testing.T) {
	o, _ := onZooKeeper(t)
	o.east.logs = writeLog(t, `{"ts":1772366400,"app":"a\u001b[2J\tb\u202e","msg":"x"}`, "", `{"ts":1772366401}`)
	o.west.logs = writeLog(t, `{"ts":1772366400,"level":"`+strings.Repeat("é", 1000)+`"}`)
	var out strings.Builder
	require.NoError(t, run(t.Context(), o, &out))
	assert.Contains(t, out.String(), `"a\x1b[2J\tb\u202e"`)
	assert.NotRegexp(t, "[\x1b\u202e]|É{41}", out.String())
}

func TestInterruptRemovesTheClusters(t *testing.T) {
	for _, moment := range []string{"east: ", "4. ", "6. "} {
		o, _ := onZooKeeper(t)
		ctx, interrupt := context.WithCancel(t.Context())
		assert.ErrorIs(t, run(ctx, o, cue{moment, interrupt}), context.Canceled, moment)
		interrupt()
	}
}

func TestWrongAnswerFails(t *testing.T) {
	o, zk := onZooKeeper(t)
	client, err := helix.NewClient(zk.Addr())
	require.NoError(t, err)
	defer client.Close()
	dropSegment := func() {
		names, err := admin.Clusters(t.Context(), client)
		require.NoError(t, err)
		require.NoError(t, admin.New(client.Cluster(names[0])).DropSegments(t.Context(), "logs_OFFLINE", "logs_0"))
	}
	assert.ErrorContains(t, run(t.Context(), o, cue{"east: ", dropSegment}), "step 1: the answer has ")
}

func TestCheckRows(t *testing.T) {
	q := logs.Query{GroupBy: "level", Distinct: "host"}
	records := []logs.Record{{Level: "A", Host: "x"}, {Level: "A", Host: "x"}, {Level: "B"}}
	a, b := logs.Row{Key: "A", Count: 2, Distinct: 1}, logs.Row{Key: "B", Count: 1, Distinct: 1}
	assert.NoError(t, checkRows([]logs.Row{a, b}, q, records))
	for _, wrong := range [][]logs.Row{
		{a},
		{a, a},
		{a, {}},
		{{Key: "A", Count: 2, Distinct: 2}, b},
		{{Key: "A", Count: 3, Distinct: 1}, b},
	} {
		assert.Error(t, checkRows(wrong, q, records), "%v", wrong)
	}
}

func TestBadLineIsNamedBeforeAnythingStarts(t *testing.T) {
	o, zk := onZooKeeper(t)
	o.west.logs = writeLog(t, `{"ts":1772366400}`, "\x1b[2Jpanic")
	var out strings.Builder
	printError(&out, run(t.Context(), o, &out))
	assert.Contains(t, out.String(), o.west.logs+":2: ")
	assert.NotContains(t, out.String(), "\x1b")
	assert.Zero(t, zk.Stats().Writes)
}

func TestUnreachableZooKeeperIsNamed(t *testing.T) {
	o, zk := onZooKeeper(t)
	away := helixtest.NewProxy(t, zk.Addr())
	away.Cut()
	o.east.zk, o.timeout = away.Addr(), 200*time.Millisecond
	err := run(t.Context(), o, new(strings.Builder))
	assert.ErrorContains(t, err, "east: not connected to ZooKeeper at "+away.Addr())
}
