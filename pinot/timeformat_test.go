package pinot_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/pinot"
)

const sdf = "SIMPLE_DATE_FORMAT|"

func format(t *testing.T, text string) pinot.TimeFormat {
	t.Helper()
	f, err := pinot.ParseTimeFormat(text)
	require.NoError(t, err)
	return f
}

func TestTimeLiterals(t *testing.T) {
	for _, c := range []struct{ format, literal, instant, rendered string }{
		{"EPOCH", "1767225600001", "2026-01-01T00:00:00.001Z", ""},
		{"1:DAYS:EPOCH", "20454", "2026-01-01T00:00:00Z", ""},
		{"EPOCH|MINUTES|5", "5890753", "2026-01-01T00:05:00Z", ""},
		{"1:MICROSECONDS:EPOCH", "1767225600001999", "2026-01-01T00:00:00.001Z", "1767225600001000"},
		{"TIMESTAMP", "2026-01-01 10:00:00.0", "2026-01-01T10:00:00Z", ""},
		{"TIMESTAMP", "1767225600120", "2026-01-01T00:00:00.12Z", "2026-01-01 00:00:00.12"},
		{"1:DAYS:TIMESTAMP", "2026-01-01T02:00:00+02:00", "2026-01-01T00:00:00Z", "2026-01-01 00:00:00.0"},
		{"SIMPLE_DATE_FORMAT", "2026-01-01", "2026-01-01T00:00:00Z", "2026-01-01T00:00:00Z"},
		{sdf + "|Asia/Tokyo", "2026-01-01T09:00", "2026-01-01T00:00:00Z", "2026-01-01T09:00:00+09:00"},
		{sdf + "yyyyMMdd|EST", "20260701", "2026-07-01T04:00:00Z", ""},
		{"1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd tz(IST)", "20260102", "2026-01-01T18:30:00Z", ""},
		{"1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", "20260131", "2026-01-31T00:00:00Z", ""},
		{
			format:  "1:HOURS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm tz(America/Los_Angeles)",
			literal: "2026-07-01 00:30",
			instant: "2026-07-01T07:30:00Z",
		},
		{sdf + "yyyy-MM-dd HH:mm|Europe/Berlin", "2026-10-25 02:30", "2026-10-25T00:30:00Z", ""},
		{sdf + "yyyyMMddHHmmssSSS|GMT+05:30", "20260101053001007", "2026-01-01T00:00:01.007Z", ""},
		{
			format:   sdf + "yyyy-MM-dd'T'HH:mm:ss.SSSSSSZZ",
			literal:  "2026-01-01T01:00:00.5+01:00",
			instant:  "2026-01-01T00:00:00.5Z",
			rendered: "2026-01-01T00:00:00.500000+00:00",
		},
		{sdf + "EEE, d MMM yy h 'o''clock' a", "Sun, 1 Feb 26 12 o'clock AM", "2026-02-01T00:00:00Z", ""},
		{
			format:   sdf + "EEEE MMMM d yyyy K a",
			literal:  "sunday february 1 2026 3 pm",
			instant:  "2026-02-01T15:00:00Z",
			rendered: "Sunday February 1 2026 3 PM",
		},
		{sdf + "yyyy年D日k", "2026年32日24", "2026-02-01T00:00:00Z", ""},
		{sdf + "xxxx-'W'ww-e", "2026-W01-1", "2025-12-29T00:00:00Z", ""},
		{sdf + "yyyy-MM ZZZ", "2026-01 Asia/Tokyo", "2025-12-31T15:00:00Z", "2025-12 UTC"},
		{sdf + "yyyy z", "2026 PST", "2026-01-01T08:00:00Z", "2026 UTC"},
	} {
		f := format(t, c.format)
		ms, err := f.Millis(c.literal)
		require.NoError(t, err)
		require.Equal(t, c.instant, time.UnixMilli(ms).UTC().Format(time.RFC3339Nano), c.format)
		if c.rendered == "" {
			c.rendered = c.literal
		}
		require.Equal(t, c.rendered, f.Literal(ms))
		require.Equal(t, f, format(t, f.String()))
	}
}

// Each line of the file is a format, a literal, the milliseconds that Pinot 1.5.1
// reads in it, and the literal that it writes for those.
func TestTimesRecordedFromPinot(t *testing.T) {
	data, err := os.ReadFile("testdata/times.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var words [4]string
		require.NoError(t, json.Unmarshal([]byte(line), &words))
		f, err := pinot.ParseTimeFormat(words[0])
		if words[2] == "bad format" {
			require.ErrorIs(t, err, helix.ErrBadRecord, line)
			continue
		}
		require.NoError(t, err, line)
		ms, err := f.Millis(words[1])
		if words[2] == "bad literal" {
			require.ErrorIs(t, err, helix.ErrInvalid, line)
			continue
		}
		require.NoError(t, err, line)
		require.Equal(t, words[2], strconv.FormatInt(ms, 10), line)
		require.Equal(t, words[3], f.Literal(ms), line)
	}
}

func TestOnlyANameThatANewerDatabaseMayHaveIsGuessed(t *testing.T) {
	for zone, guessed := range map[string]bool{
		"Asia/Tokio": true, "Mars/Olympus": false, "Local": false, "UTC+8": false,
	} {
		f := format(t, sdf+"yyyy|"+zone)
		require.Equal(t, time.UTC, f.Zone(), zone)
		require.Equal(t, guessed, f.ZoneIsGuessed(), zone)
		require.Equal(t, f, format(t, f.String()), zone)
	}
}

func TestEpochRoundsDownAndSaturates(t *testing.T) {
	days := format(t, "1:DAYS:EPOCH")
	require.Equal(t, 24*time.Hour, days.Unit())
	require.Equal(t, []string{"0", "-1"}, []string{days.Literal(86_399_999), days.Literal(-1)})
	ms, err := days.Millis("9223372036854775807")
	require.NoError(t, err)
	require.Equal(t, int64(math.MaxInt64), ms)
}

func TestSharesMillisecond(t *testing.T) {
	for _, c := range []struct {
		format, literal string
		want            bool
	}{
		{"EPOCH", "5", false},
		{"EPOCH|MICROSECONDS", "5000", true},
		{"EPOCH|NANOSECONDS|100", "5", true},
		{sdf + "ss.SSS", "01.002", false},
		{sdf + "ss.SSS'SSS'", "01.002SSS", false},
		{sdf + "ss.SSSS", "01.002", true},
		{"SIMPLE_DATE_FORMAT", "2026-01-01T00:00:00Z", true},
		{"TIMESTAMP", "1767225600120", false},
		{"TIMESTAMP", "2026-01-01 00:00:00.120000+01:00", false},
		{"TIMESTAMP", "2026-01-01 00:00:00.1201", true},
	} {
		require.Equal(t, c.want, format(t, c.format).SharesMillisecond(c.literal), "%s in %s", c.literal, c.format)
	}
}

func TestSpellingsOfOneFormatAreEqual(t *testing.T) {
	group := map[pinot.TimeFormat]int{}
	groups := [][]string{
		{"EPOCH", "1:MILLISECONDS:EPOCH", "EPOCH|MILLISECONDS|1"},
		{"EPOCH|DAYS", "1:DAYS:EPOCH"},
		{"TIMESTAMP", "1:DAYS:TIMESTAMP"},
		{sdf + "yyyyMMdd", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd tz(UTC)"},
		{sdf + "yyyyMMdd|Asia/Tokyo", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd tz(Asia/Tokyo)"},
		{sdf + "yyyyMMdd|GMT+9", sdf + "yyyyMMdd|GMT+09:00"},
	}
	for i, spellings := range groups {
		for _, text := range spellings {
			group[format(t, text)] = i
		}
	}
	require.Len(t, group, len(groups))
}

func TestBadTimes(t *testing.T) {
	for _, text := range []string{
		"", "1:DAYS", "0:DAYS:EPOCH", "EPOCH|WEEKS",
		sdf + "yyyy-QQ",
	} {
		_, err := pinot.ParseTimeFormat(text)
		require.ErrorIs(t, err, helix.ErrBadRecord, text)
	}
	for text, literals := range map[string][]string{
		"EPOCH":                                {"", "1.5", "1e-400", "1.0000000000000000001", "today"},
		"TIMESTAMP":                            {"2026-13-01 00:00:00"},
		sdf + "yyyyMMdd":                       {"20260230", "2026", "202601011", "2026-01-01"},
		sdf + "yyyy-MM-dd HH:mm|Europe/Berlin": {"2026-03-29 02:30", "2026-01-01 24:00"},
	} {
		for _, literal := range literals {
			_, err := format(t, text).Millis(literal)
			require.ErrorIs(t, err, helix.ErrInvalid, literal)
		}
	}
}

func FuzzTimeFormat(f *testing.F) {
	f.Add(sdf+"yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2026-01-01T00:00:00.000+0100", int64(0))
	f.Add("5:MINUTES:EPOCH", "-3", int64(math.MinInt64))
	f.Fuzz(func(t *testing.T, text, literal string, ms int64) {
		parsed, err := pinot.ParseTimeFormat(text)
		if err != nil {
			require.ErrorIs(t, err, helix.ErrBadRecord)
			return
		}
		for _, literal := range []string{literal, parsed.Literal(ms)} {
			if _, err := parsed.Millis(literal); err != nil {
				require.ErrorIs(t, err, helix.ErrInvalid)
			}
		}
	})
}
