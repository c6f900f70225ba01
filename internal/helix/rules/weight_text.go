package rules

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A weightReader reads the entries of a PARTITION_CAPACITY_MAP, each a JSON object. It keeps its
// buffers from one to the next, since a resource may have very many.
type weightReader struct {
	text    bytes.Buffer
	decoder jsontext.Decoder
	key     []byte
}

var errNoObject = errors.New("it is not an object in JSON")

// read calls visit with each key and its amount, which are good only during the call. As in Java,
// a key may come twice, and what follows the object is not looked at.
func (r *weightReader) read(text string, visit func(key []byte, amount jsontext.Value) error) error {
	r.text.Reset()
	r.text.WriteString(text)
	r.decoder.Reset(&r.text, jsontext.AllowDuplicateNames(true))
	if open, err := r.decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return errNoObject
	}
	for r.decoder.PeekKind() != '}' {
		quoted, err := r.decoder.ReadValue()
		if err != nil {
			return errNoObject
		}
		r.key, _ = jsontext.AppendUnquote(r.key[:0], quoted) // The decoder has checked it.
		amount, err := r.decoder.ReadValue()
		if err != nil {
			return errNoObject
		}
		if err := visit(r.key, amount); err != nil {
			return err
		}
	}
	return nil
}

// jsonAmount reads the amount of one key as Java's JSON library does: a whole number, which may be
// in quotes, or any other number without its fraction.
func jsonAmount(key []byte, value jsontext.Value) (int64, error) {
	n := int64(Unset)
	switch value.Kind() {
	case '"':
		n = amount(textOf(value))
	case '0':
		number, err := strconv.ParseFloat(string(value), 64)
		if err == nil && math.Trunc(number) <= math.MaxInt32 && number > Unset {
			n = int64(number)
		}
	default:
	}
	if n == Unset {
		return 0, fmt.Errorf("%.80q is %.80s, and not %s", key, value, anAmount)
	}
	return n, nil
}

// ParseWeight reads one stored weight, by key.
func ParseWeight(text string) (map[string]int, error) { return new(weightReader).parse(text) }

func (r *weightReader) parse(text string) (map[string]int, error) {
	weight := map[string]int{}
	err := r.read(text, func(key []byte, value jsontext.Value) error {
		n, err := jsonAmount(key, value)
		weight[string(key)] = int(n)
		return err
	})
	return weight, err
}

// FormatWeight returns a weight as it is stored.
func FormatWeight(weight map[string]int) string {
	// A key that is no UTF-8 is the only possible error. Its repaired form is then refused as unknown.
	text, _ := json.Marshal(weight, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text)
}

// AmountsText returns a capacity or a weight as people type it: "CPU=1,DISK=10".
func AmountsText(amounts map[string]int) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(amounts)) {
		pairs = append(pairs, key+"="+strconv.Itoa(amounts[key]))
	}
	return strings.Join(pairs, ",")
}

// ParseAmounts reads a capacity or a weight that a person typed, as "KEY=N,KEY=N" or as JSON.
func ParseAmounts(typed string) (map[string]int, error) {
	amounts, err := parseAmounts(typed)
	if err != nil {
		return nil, errors.New(err.explanation())
	}
	return amounts, nil
}

func parseAmounts(typed string) (map[string]int, *SettingError) {
	entries, err := splitEntries(typed)
	if err != nil {
		return nil, err
	}
	amounts := make(map[string]int, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		n := amount(entries[key])
		if n == Unset {
			return nil, refuse("%.80q is %.80q, and not %s", key, entries[key], anAmount)
		}
		amounts[key] = int(n)
	}
	return amounts, nil
}

func parseTypedWeight(typed string) (string, *SettingError) {
	weight, err := parseAmounts(typed)
	return FormatWeight(weight), err
}
