package clusterfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/spelling"
)

// A value is a node, and the key that it stands under.
type value struct {
	*yaml.Node
	key string
}

func (v value) mistake(format string, args ...any) error {
	return mistakeAt(v.Node, "%.80s: "+format, append([]any{v.key}, args...)...)
}

// want refuses a value of another kind than the one that is described.
func (v value) want(kind yaml.Kind, description string) error {
	switch {
	case isNull(v.Node) && v.Value != "":
		return v.mistake("%s is YAML's word for no value: if it is meant as text, put it in quotes", v.Value)
	case isNull(v.Node):
		return v.mistake("it has no value, and should be %s", description)
	case v.Kind == kind:
		return nil
	case v.Kind == yaml.SequenceNode:
		return v.mistake("it is a list, and should be %s", description)
	case v.Kind == yaml.MappingNode:
		return v.mistake("it is a map, and should be %s", description)
	default:
		return v.mistake("it is %.80q, and should be %s", v.Value, description)
	}
}

// text reads a scalar as it was typed.
func text(v value) (string, error) { return v.Value, v.want(yaml.ScalarNode, "one value") }

// word reads a scalar that cannot be blank, without the blanks around it.
func word(v value) (string, error) {
	if _, err := text(v); err != nil {
		return "", err
	}
	if strings.TrimSpace(v.Value) == "" {
		return "", v.mistake("it is empty: give it a value, or leave it out")
	}
	return strings.TrimSpace(v.Value), nil
}

// parsed makes a reader of scalars from a function that reports whether it took one.
func parsed[T any](description string, parse func(string) (T, bool)) func(value) (T, error) {
	return func(v value) (result T, _ error) {
		if err := v.want(yaml.ScalarNode, description); err != nil {
			return result, err
		}
		result, ok := parse(strings.TrimSpace(v.Value))
		if !ok {
			return result, v.mistake("%.80q is not %s", v.Value, description)
		}
		return result, nil
	}
}

var (
	flag   = parsed("true or false", rules.ParseFlag)
	span   = parsed("a length of time, such as 500ms or 2s", parseSpan)
	number = parsed("a whole number", func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil
	})
)

// parseSpan also takes the parts of a millisecond that a secondary's stored timeout may have.
func parseSpan(text string) (time.Duration, bool) {
	if span, err := time.ParseDuration(text); err == nil {
		return span, true
	}
	return rules.ParseSpan(text)
}

// listOf makes a reader of lists, whose result is not nil.
func listOf[T any](read func(value) (T, error)) func(value) ([]T, error) {
	return func(v value) ([]T, error) {
		if err := v.want(yaml.SequenceNode, "a list, such as [a, b] or []"); err != nil {
			return nil, err
		}
		list := make([]T, len(v.Content))
		for i, node := range v.Content {
			item, err := read(value{Node: node, key: v.key})
			if err != nil {
				return nil, err
			}
			list[i] = item
		}
		return list, nil
	}
}

// mapOf makes a reader of maps by name, whose result is not nil.
func mapOf[T any](read func(value) (T, error)) func(value) (map[string]T, error) {
	return func(v value) (map[string]T, error) {
		entries := map[string]T{}
		exactly := func(key string) string { return key }
		err := v.each(exactly, func(_ *yaml.Node, entry value) (err error) {
			entries[entry.key], err = read(entry)
			return err
		})
		return entries, err
	}
}

// each visits the entries of a map, and refuses two whose keys have the same identity.
func (v value) each(identity func(key string) string, visit func(key *yaml.Node, entry value) error) error {
	if err := v.want(yaml.MappingNode, `a map, such as "key: value" or {}`); err != nil {
		return err
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(v.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return mistakeAt(key, "a key must be a name, and no list or map")
		}
		if first, twice := lines[identity(key.Value)]; twice {
			return mistakeAt(key, "%.80q is given twice, first on line %d", key.Value, first)
		}
		lines[identity(key.Value)] = key.Line
		if err := visit(key, value{Node: pair[1], key: key.Value}); err != nil {
			return err
		}
	}
	return nil
}

// fields holds the keys that a map may have, each with what takes its value.
type fields map[string]func(value) error

// into makes a field that stores what a reader reads.
func into[T any](target *T, read func(value) (T, error)) func(value) error {
	return func(v value) (err error) {
		*target, err = read(v)
		return err
	}
}

// read reads a map with fixed keys, of which some are required.
func (f fields) read(v value, required ...string) error {
	known := slices.Sorted(maps.Keys(f))
	err := v.each(fold, func(key *yaml.Node, entry value) error {
		if i := slices.IndexFunc(known, func(name string) bool { return fold(name) == fold(key.Value) }); i >= 0 {
			return f[known[i]](entry)
		}
		if nearest, near := spelling.Nearest(key.Value, known); near {
			return mistakeAt(key, "%.80s has no key %.80q; did you mean %s?", v.key, key.Value, nearest)
		}
		return mistakeAt(key, "%.80s has no key %.80q; its keys are %s", v.key, key.Value, strings.Join(known, ", "))
	})
	if err != nil {
		return err
	}
	for _, name := range required {
		if key, _ := lookUp(v.Node, name); key == nil {
			return v.mistake("it needs the key %s", name)
		}
	}
	return nil
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold returns what counts of a fixed word: neither its case nor its separators.
func fold(key string) string { return separators.Replace(strings.ToLower(key)) }
