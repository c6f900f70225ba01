// Package clusterfile reads and writes a cluster's definition as YAML.
//
// It reads every scalar as the text that was typed, so none of YAML's own types applies: "no" and
// "010" mean what the field makes of them. Each mistake is named with its line.
package clusterfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
)

// MaxSize is the most bytes that a file may have.
const MaxSize = 8 << 20

const (
	formatKey = "format"
	format    = "1"

	// unmanaged, in place of a section's content, says that the file leaves that section alone.
	unmanaged = "unmanaged"
)

// sections are in the order in which they are written. Models come last, since a file that is cut
// short within its last section still passes [File.CheckWhole], and no model in use can be pruned.
var sections = []string{"settings", "instances", "resources", "holds", "secondaries", "models"}

// A File is a definition, and where its parts were read from.
type File struct {
	Definition admin.Definition

	name string
	root *yaml.Node
	// absent holds the sections that the file lacks, or has with no content.
	absent []string
}

// Read reads the file that errors are to call name. A fault in it is a [helix.ErrInvalid], or a
// [helix.ErrTooLarge] past [MaxSize].
func Read(name string, r io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: %w: a cluster's file has at most %d MiB", name, helix.ErrTooLarge, MaxSize>>20)
	}
	f := &File{name: name}
	f.root, err = parse(data)
	if err == nil {
		err = f.readSections()
	}
	if m, located := errors.AsType[*mistake](err); located {
		return nil, fmt.Errorf("%s:%d: %w", name, m.line, m)
	}
	return f, err
}

// A mistake is a fault on one line.
type mistake struct {
	line int
	text string
}

func (m *mistake) Error() string { return m.text }
func (m *mistake) Unwrap() error { return helix.ErrInvalid }

// CheckWhole returns an error unless the file speaks of every section. One that does not may have
// been cut short, and must not be taken for all that a cluster should have.
func (f *File) CheckWhole() error {
	if len(f.absent) == 0 {
		return nil
	}
	const advice = `so it may have been cut short: to prune, give each section, as "%[2]s: {}" if there are none, ` +
		`or as "%[2]s: ` + unmanaged + `" to leave it alone`
	text := fmt.Sprintf("it says nothing of %[1]s, "+advice, strings.Join(f.absent, ", "), f.absent[0])
	return fmt.Errorf("%s: %w", f.name, &mistake{text: text})
}

// Locate adds the file's name and line to an [admin.DefinitionError], and returns any other as it is.
func (f *File) Locate(err error) error {
	fault, located := errors.AsType[*admin.DefinitionError](err)
	if !located {
		return err
	}
	return fmt.Errorf("%s:%d: %w", f.name, f.lineOf(fault.Place), fault)
}

// lineOf returns the line of a place, or of the nearest thing around it that the file has.
func (f *File) lineOf(place admin.Place) int {
	node, line := f.root, f.root.Line
	for _, name := range place {
		key, value := lookUp(node, name)
		if key == nil {
			break
		}
		node, line = value, key.Line
	}
	return line
}

// lookUp finds a key of a mapping. If none is spelt exactly so, it takes one that would be read so.
func lookUp(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	if mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
		if key == nil && fold(strings.TrimPrefix(pair[0].Value, rules.CustomPrefix)) == fold(name) {
			key, value = pair[0], pair[1]
		}
	}
	return key, value
}
