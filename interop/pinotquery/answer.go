package pinotquery

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Answer is what is compared of a broker's reply.
type Answer struct {
	// Names and Types are nil if the reply has no table.
	Names, Types []string
	Rows         []Row
	// Codes are those of the exceptions, in order and without repeats, since each
	// server that was asked may report the same one. An HTTP status of failure
	// stands here as a negative number.
	Codes     []int
	Message   string
	Partial   bool
	Forwarded bool
	// Trimmed says that groups were dropped before they were merged.
	Trimmed bool
	// Servers is how many were asked, and Segments how many of theirs they did not prune.
	Servers, Segments int
}

// A Row has each cell as JSON. A number keeps the form that the broker gave it, so 1, 1.0
// and 1.0E0 all differ.
type Row []string

// ParseAnswer reads a broker's reply.
func ParseAnswer(status int, body []byte) (Answer, error) {
	if status != http.StatusOK {
		return Answer{Codes: []int{-status}, Message: string(body)}, nil
	}
	var reply struct {
		ResultTable struct {
			DataSchema struct{ ColumnNames, ColumnDataTypes []string }
			Rows       [][]json.RawMessage
		}
		Exceptions []struct {
			ErrorCode int
			Message   string
		}
		NumRowsResultSet     int
		PartialResult        bool
		ForwardedTo          string
		GroupsTrimmed        bool
		NumSegmentsProcessed int
		NumServersQueried    int
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return Answer{}, fmt.Errorf("read the reply %.200q: %w", body, err)
	}
	table := reply.ResultTable
	if reply.NumRowsResultSet != len(table.Rows) {
		return Answer{}, fmt.Errorf("the reply has %d rows, and says %d", len(table.Rows), reply.NumRowsResultSet)
	}

	answer := Answer{
		Names:     table.DataSchema.ColumnNames,
		Types:     table.DataSchema.ColumnDataTypes,
		Partial:   reply.PartialResult,
		Forwarded: reply.ForwardedTo != "",
		Trimmed:   reply.GroupsTrimmed,
		Segments:  reply.NumSegmentsProcessed,
		Servers:   reply.NumServersQueried,
	}
	for i, name := range answer.Names {
		answer.Names[i] = fewestDigits(name, "DOUBLE") // A name may hold a literal.
	}
	for _, exception := range reply.Exceptions {
		answer.Codes = append(answer.Codes, exception.ErrorCode)
		answer.Message = exception.Message
	}
	slices.Sort(answer.Codes)
	answer.Codes = slices.Compact(answer.Codes)
	for _, cells := range table.Rows {
		if len(cells) != len(answer.Names) || len(cells) != len(answer.Types) {
			return Answer{}, fmt.Errorf("a row has %d cells for %d columns", len(cells), len(answer.Names))
		}
		row := make(Row, len(cells))
		for i, cell := range cells {
			row[i] = fewestDigits(plainJSON(cell), answer.Types[i])
		}
		answer.Rows = append(answer.Rows, row)
	}
	return answer, nil
}

// plainJSON gives valid JSON one spelling for each string, of the several that escapes allow.
func plainJSON(cell json.RawMessage) string {
	escapable := func(r rune) bool { return r > '~' || strings.ContainsRune(`\<>&`, r) }
	if !bytes.ContainsFunc(cell, escapable) {
		return string(cell)
	}
	decoder := json.NewDecoder(bytes.NewReader(cell))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value) // It was read once already.
	spelled, _ := json.Marshal(value)
	return string(spelled)
}

// largeNumber matches one that is in Java's scientific form.
var largeNumber = regexp.MustCompile(`\b[1-9]\.\d+E-?\d+`)

// fewestDigits drops those that Java writes before its release 19, and that do not change the number.
func fewestDigits(cell, columnType string) string {
	if strings.HasPrefix(cell, `"`) || strings.HasPrefix(columnType, "STRING") || !strings.Contains(cell, "E") {
		return cell
	}
	bits := 64
	if strings.HasPrefix(columnType, "FLOAT") {
		bits = 32
	}
	return largeNumber.ReplaceAllStringFunc(cell, func(number string) string {
		f, _ := strconv.ParseFloat(number, bits)
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, bits), "E")
		if len(digits) == 1 {
			digits += ".0"
		}
		power, _ := strconv.Atoi(exponent)
		return fmt.Sprint(digits, "E", power)
	})
}

func (a Answer) failed() bool {
	return len(a.Codes) > 0
}

func (a Answer) sameRows(other Answer) bool {
	return slices.EqualFunc(a.Rows, other.Rows, slices.Equal)
}

// String is short enough for a test's log.
func (a Answer) String() string {
	if a.failed() {
		return fmt.Sprintf("error %v %.200q", a.Codes, a.Message)
	}
	first := fmt.Sprint(a.Rows[:min(len(a.Rows), 12)])
	return fmt.Sprintf("%q %v, %d rows %.300s", a.Names, a.Types, len(a.Rows), first)
}
