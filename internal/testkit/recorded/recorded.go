// Package recorded holds ZooKeeper trees recorded from Java Helix, for tests. README.md lists them.
// Its functions panic on a name that does not exist.
package recorded

import (
	"bytes"
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/strand/strand/internal/zk/znodes"
)

const treeSuffix = ".jsonl"

//go:embed testdata
var files embed.FS

// Names returns the names of the trees, such as "empty-cluster".
func Names() []string {
	var names []string
	for _, entry := range must(files.ReadDir("testdata")) {
		if name, ok := strings.CutSuffix(entry.Name(), treeSuffix); ok {
			names = append(names, name)
		}
	}
	return names
}

// Open returns the named tree as JSON lines.
func Open(name string) io.Reader { return bytes.NewReader(File(name + treeSuffix)) }

// Nodes returns the nodes of the named tree, parents first.
func Nodes(name string) []znodes.Node { return must(znodes.Read(Open(name))) }

// File returns a file by its full name, such as "instance-configs.expected.json".
func File(name string) []byte { return must(files.ReadFile("testdata/" + name)) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Errorf("recorded: %w", err))
	}
	return v
}
