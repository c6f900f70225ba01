// Package znodes reads and writes a ZooKeeper tree as JSON lines, one node a line:
//
//	{"path":"/demo/LIVEINSTANCES/server-1_12000","ephemeral":true,"data":"..."}
//
// A node without data has "data":null. Data that is not UTF-8 is in "dataBase64" instead.
// The first line of a whole dump also has the member "dump", which is its [Summary].
package znodes

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// maxLine leaves room for a node many times ZooKeeper's default limit, even if every byte is escaped.
const maxLine = 64 << 20

// A Node is one znode. Nil and empty data are different, as they are in ZooKeeper.
type Node struct {
	Path      string
	Ephemeral bool
	Data      []byte
	// Summary is nil but for the first node of a whole dump.
	Summary *Summary
}

type line struct {
	Path      string   `json:"path"`
	Ephemeral bool     `json:"ephemeral"`
	Text      *string  `json:"data"`
	Binary    []byte   `json:"dataBase64,omitzero"`
	Summary   *Summary `json:"dump,omitzero"`
}

// binaryLine has no "data" member, whose null would read as a node without data.
type binaryLine struct {
	Path      string   `json:"path"`
	Ephemeral bool     `json:"ephemeral"`
	Binary    []byte   `json:"dataBase64"`
	Summary   *Summary `json:"dump,omitzero"`
}

// Read returns the nodes of r in the order written. An error names the line at fault.
func Read(r io.Reader) ([]Node, error) {
	var nodes []Node
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	number := 1
	for ; lines.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(text) == 0 {
			continue
		}
		node, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		nodes = append(nodes, node)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	return nodes, nil
}

func parse(text []byte) (Node, error) {
	var l line
	// A misspelt "data" would otherwise give an empty node.
	if err := json.Unmarshal(text, &l, json.RejectUnknownMembers(true)); err != nil {
		return Node{}, err
	}
	if !strings.HasPrefix(l.Path, "/") {
		return Node{}, fmt.Errorf("path %q does not start with a slash", l.Path)
	}
	if l.Text == nil {
		return Node{Path: l.Path, Ephemeral: l.Ephemeral, Data: l.Binary, Summary: l.Summary}, nil
	}
	if l.Binary != nil {
		return Node{}, errors.New("both data and dataBase64 are set")
	}
	return Node{Path: l.Path, Ephemeral: l.Ephemeral, Data: []byte(*l.Text), Summary: l.Summary}, nil
}

// Write writes n as one line.
func Write(w io.Writer, n Node) error {
	text, err := format(n)
	if err != nil {
		return fmt.Errorf("encode %q: %w", n.Path, err)
	}
	if _, err := w.Write(append(text, '\n')); err != nil {
		return fmt.Errorf("write %q: %w", n.Path, err)
	}
	return nil
}

func format(n Node) ([]byte, error) {
	if !utf8.Valid(n.Data) {
		return json.Marshal(binaryLine{Path: n.Path, Ephemeral: n.Ephemeral, Binary: n.Data, Summary: n.Summary})
	}
	l := line{Path: n.Path, Ephemeral: n.Ephemeral, Summary: n.Summary}
	if n.Data != nil {
		l.Text = new(string(n.Data))
	}
	return json.Marshal(l)
}
