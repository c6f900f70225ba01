package logs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxLine = 1 << 20

// The names that common loggers give each field, in order of preference.
var (
	timeNames    = []string{"ts", "time", "timestamp", "@timestamp", "@t", "datetime", "asctime", "date"}
	levelNames   = []string{"level", "severity", "lvl", "levelname", "loglevel", "log.level", "@l"}
	serviceNames = []string{
		"service", "service.name", "service_name", "app", "application", "component", "logger", "logger_name", "name",
	}
	hostNames    = []string{"host", "hostname", "host.name", "pod", "node"}
	messageNames = []string{"message", "msg", "@m", "@mt", "event", "body", "text", "log"}
)

// Each layout also takes a fraction of a second.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 -0700 MST",
	"2006-01-02 15:04:05 UTC", time.DateTime, time.DateOnly, "2006/01/02 15:04:05",
	"02/Jan/2006:15:04:05 -0700", time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT",
}

// Format describes what [Read] takes, for a program's help.
var Format = fmt.Sprintf(`A log file is UTF-8 with one JSON object a line, of at most 1 MiB. Each field is
taken from the first of these names that the line has, in any case. A dotted
name also matches a nested object. Only the time is required.

  time     %s
  level    %s
  service  %s
  host     %s
  message  %s

A time is RFC 3339 (2026-03-01T09:30:00.5Z), the same with a space for the T or
with no zone (UTC), a date, RFC 1123, Apache's 01/Mar/2026:09:30:00 +0000, or
seconds, milliseconds, microseconds or nanoseconds since 1970, told by size.
`, strings.Join(timeNames, " "), strings.Join(levelNames, " "), strings.Join(serviceNames, " "),
	strings.Join(hostNames, " "), strings.Join(messageNames, " "))

// ReadFile reads the log file at path.
func ReadFile(path string) ([]Record, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f)
}

// Read reads a log in the given [Format]. An error has the name and the line.
func Read(name string, r io.Reader) ([]Record, error) {
	var records []Record
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine+len("\r\n"))
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		record, err := parseLine(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		records = append(records, record)
	}
	err := lines.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is longer than the limit of 1 MiB", name, number)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(records) == 0:
		return nil, fmt.Errorf("%s: no log lines", name)
	}
	return records, nil
}

func parseLine(line []byte) (Record, error) {
	if !utf8.Valid(line) {
		return Record{}, errors.New("the line is not UTF-8")
	}
	o, err := parseObject(line)
	if err != nil {
		return Record{}, fmt.Errorf("want one JSON object a line: %w", err)
	}
	ms, err := parseTime(o.text(timeNames...))
	return Record{
		Time:    ms,
		Level:   strings.ToUpper(o.text(levelNames...)),
		Service: o.text(serviceNames...),
		Host:    o.text(hostNames...),
		Message: o.text(messageNames...),
	}, err
}

// An object has a JSON object's members by their names in lower case.
type object map[string]json.RawMessage

func parseObject(data []byte) (object, error) {
	if data[0] != '{' {
		return nil, fmt.Errorf("found %.20q", data)
	}
	var o object
	if err := json.Unmarshal(data, &o); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if lower := strings.ToLower(name); o[lower] == nil {
			o[lower] = o[name]
		}
	}
	return o, nil
}

// text returns the first of the named members that is neither an object nor empty.
func (o object) text(names ...string) string {
	for _, name := range names {
		value := o[name]
		outer, inner, dotted := strings.Cut(name, ".")
		if value == nil && dotted && o[outer] != nil {
			nested, _ := parseObject(o[outer]) // What is no object has no members.
			value = nested[inner]
		}
		if value == nil || value[0] == '{' {
			continue
		}
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // A number, a boolean or a list stands as written.
		}
		text = strings.TrimSpace(text)
		if text != "" {
			return text
		}
	}
	return ""
}

func parseTime(text string) (ms int64, err error) {
	if text == "" {
		return 0, fmt.Errorf("no time: want one of the fields %s", strings.Join(timeNames, ", "))
	}
	// The unit is the one that puts the number between 1973 and 2286.
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
			if seconds := n / perSecond; seconds >= 1e8 && seconds < 1e10 {
				micros := int64(seconds*1e6 + 0.5) // Rounded, since the float may fall just short.
				return micros / 1e3, nil
			}
		}
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil && t.Unix() >= 0 {
			return t.UnixMilli(), nil
		}
	}
	const examples = "2026-03-01T09:30:00Z or 1772357400"
	return 0, fmt.Errorf("cannot read the time %.60q: want one since 1970, such as %s", text, examples)
}
