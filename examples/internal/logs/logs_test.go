package logs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/examples/internal/logs"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func read(text string) ([]logs.Record, error) { return logs.Read("app.log", strings.NewReader(text)) }

func TestReadTakesCommonLoggersNames(t *testing.T) {
	want := []logs.Record{{Time: noon.UnixMilli(), Level: "WARN", Service: "api", Host: "h1", Message: "slow"}}
	for _, line := range []string{
		`{"time":"2026-03-01T12:00:00Z","level":"WARN","service":"api","host":"h1","message":"slow"}`,
		`{"ts":1772366400,"level":"warn","logger":"api","hostname":"h1","msg":"slow"}`,
		`{"@timestamp":"2026-03-01T12:00:00Z","log":{"level":"warn"},` +
			`"service":{"name":"api"},"host":{"name":"h1"},"message":"slow"}`,
		`{"Timestamp":"2026-03-01 12:00:00,000","log.level":"warn",` +
			`"service":null,"App":"api","Pod":"h1","Message":"slow"}`,
	} {
		got, err := read(line)
		require.NoError(t, err, line)
		assert.Equal(t, want, got, line)
	}
}

func TestReadTakesCommonTimes(t *testing.T) {
	for text, after := range map[string]int64{
		`"2026-03-01T13:00:00.25+01:00"`:    250,
		`"2026-03-01T13:00:00+0100"`:        0,
		`"2026-03-01 12:00:00"`:             0,
		`"2026-03-01 13:00:00.5 +0100 CET"`: 500,
		`"01/Mar/2026:04:00:00 -0800"`:      0,
		`"Sun, 01 Mar 2026 12:00:00 GMT"`:   0,
		`1772366400.123`:                    123,
		`1772366400001`:                     1,
		`"1772366400007"`:                   7,
		`1772366400999000`:                  999,
		`1772366400042000000`:               42,
	} {
		got, err := read(`{"time":` + text + `}`)
		require.NoError(t, err, text)
		assert.Equal(t, noon.UnixMilli()+after, got[0].Time, text)
	}
}

func TestReadTakesFilesAsTheyAreSaved(t *testing.T) {
	got, err := read("\uFEFF{\"ts\":1772366400}\r\n\r\n  \r\n {\"ts\":1772366401} ")
	require.NoError(t, err)
	assert.Equal(t, []logs.Record{{Time: noon.UnixMilli()}, {Time: noon.UnixMilli() + 1000}}, got)
}

func TestReadNamesTheBadLine(t *testing.T) {
	for line, want := range map[string]string{
		`{"ts":`:                 "want one JSON object a line",
		`null`:                   "want one JSON object a line",
		`{"msg":"x"}`:            "no time",
		`{"ts":"01/02/2026"}`:    `cannot read the time "01/02/2026"`,
		`{"ts":20260301}`:        `cannot read the time "20260301"`,
		`{"ts":"NaN"}`:           `cannot read the time "NaN"`,
		"{\"msg\":\"caf\xe9\"}":  "the line is not UTF-8",
		strings.Repeat("x", 2e6): "the line is longer than the limit of 1 MiB",
	} {
		_, err := read("{\"ts\":1772366400}\n\n" + line + "\n")
		assert.ErrorContains(t, err, "app.log:3: "+want)
	}
	_, err := read("\n")
	assert.EqualError(t, err, "app.log: no log lines")
}

func TestStorage(t *testing.T) {
	storage := logs.Storage(t.TempDir())
	records := []logs.Record{{Time: 1, Message: "two\nlines"}, {Time: 2, Level: "INFO"}}
	require.NoError(t, storage.Write("t", "s", records))
	got, err := storage.Read("t", "s")
	require.NoError(t, err)
	assert.Equal(t, records, got)

	require.NoError(t, os.WriteFile(filepath.Join(string(storage), "t", "s.jsonl"), []byte("{}\n{"), 0o600))
	_, err = storage.Read("t", "s")
	assert.ErrorContains(t, err, "s.jsonl:2: ")
	assert.ErrorContains(t, storage.Write("..", "s", records), "outside the storage")
}

func TestMergedGroupsCountASharedValueOnce(t *testing.T) {
	q := logs.Query{GroupBy: "service", Distinct: "host"}
	first, second := logs.Groups{}, logs.Groups{}
	first.Add(q, logs.Record{Service: "web", Host: "a"})
	first.Add(q, logs.Record{Service: "db", Host: "a"})
	second.Add(q, logs.Record{Service: "web", Host: "a"})
	second.Add(q, logs.Record{Service: "web", Host: "b"})
	first.Merge(second)
	assert.Equal(t, []logs.Row{{Key: "web", Count: 3, Distinct: 2}, {Key: "db", Count: 1, Distinct: 1}}, first.Rows())
}
