package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/strand/strand/internal/javatime"
)

// ParseTimeFormat reads a column's format in either of Pinot's spellings, such
// as "1:DAYS:EPOCH" or "SIMPLE_DATE_FORMAT|yyyyMMdd|Asia/Tokyo". Patterns are
// Joda's, in English. A zone is one of the database's, one of Java's three-letter
// ids, or an offset such as GMT+8. Like Pinot it takes any other name, even UTC+8,
// for UTC.
func ParseTimeFormat(text string) (TimeFormat, error) {
	f, err := splitFormat(text).format()
	if err != nil {
		return TimeFormat{}, badField("format", fmt.Errorf("%q: %w", text, err))
	}
	return f, nil
}

// formatParts are the words of a format, whichever its spelling.
type formatParts struct {
	kind          string
	unit, size    string
	pattern, zone string
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func splitFormat(text string) (p formatParts) {
	if text != "" && isDigit(text[0]) {
		p.size, text, _ = strings.Cut(text, ":")
		p.unit, text, _ = strings.Cut(text, ":")
		p.kind, text, _ = strings.Cut(text, ":")
		p.pattern, p.zone = cutZone(text)
		return p
	}
	p.kind, text, _ = strings.Cut(text, "|")
	first, second, _ := strings.Cut(text, "|")
	p.unit, p.size = cmp.Or(first, "MILLISECONDS"), cmp.Or(second, "1")
	p.pattern, p.zone = first, second
	if second == "" {
		p.pattern, p.zone = cutZone(first)
	}
	return p
}

// zoneSuffixes match "pattern tz (zone)". In the first, which is Pinot's, anything may
// follow the last bracket. The second lacks the space before tz, which Pinot demands.
var zoneSuffixes = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{regexp.MustCompile(`^(.+) tz *\((.+)\)`), regexp.MustCompile(`^(.*)tz\((.*)\) *$`)}
})

func cutZone(text string) (pattern, zone string) {
	for _, suffix := range zoneSuffixes() {
		if match := suffix.FindStringSubmatch(text); match != nil {
			return strings.TrimSpace(match[1]), strings.TrimSpace(match[2])
		}
	}
	return text, ""
}

func (p formatParts) format() (TimeFormat, error) {
	switch p.kind {
	case "EPOCH":
		return newEpochFormat(p.unit, p.size)
	case "TIMESTAMP":
		return TimeFormat{kind: timestampFormat}, nil
	case "SIMPLE_DATE_FORMAT":
		return newDateFormat(p.pattern, p.zone)
	default:
		return TimeFormat{}, errors.New("is neither EPOCH, TIMESTAMP nor SIMPLE_DATE_FORMAT")
	}
}

func newEpochFormat(unitName, sizeText string) (TimeFormat, error) {
	unit, err := parseUnit(unitName)
	if err != nil {
		return TimeFormat{}, err
	}
	size, err := strconv.ParseInt(sizeText, 10, 32)
	if err != nil || size <= 0 {
		return TimeFormat{}, fmt.Errorf("size %q is not a positive number", sizeText)
	}
	if unit == time.Millisecond && size == 1 {
		return TimeFormat{}, nil
	}
	return TimeFormat{unit: unit, size: size}, nil
}

func newDateFormat(pattern, zoneName string) (TimeFormat, error) {
	zone, reading, err := javatime.ColumnZone(zoneName)
	if err := cmp.Or(err, javatime.CheckPattern(pattern)); err != nil {
		return TimeFormat{}, err
	}
	f := TimeFormat{kind: dateFormat, pattern: pattern, zone: zone}
	if reading == javatime.Guessed {
		f.guessedZone = zoneName
	}
	return f, nil
}

// unknownZone returns the zone's name if it stands for UTC only because it means nothing to Pinot.
func (p formatParts) unknownZone() (name string, unknown bool) {
	if p.kind != "SIMPLE_DATE_FORMAT" || p.zone == "" || p.zone == "Z" {
		return "", false
	}
	_, reading, _ := javatime.ColumnZone(p.zone)
	return p.zone, reading != javatime.Named
}
